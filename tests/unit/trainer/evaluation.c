/* Checks spread_windows against a direct count of the windows that fit. */
#include "tests/support/unit.h"

#include "trainer/infer/evaluation.h"

static void windows_follow_their_definition(void **unused)
{
    for (int64_t tokens = 0; tokens < 60; tokens++)
        for (int context = 1; context < 9; context++)
            for (int64_t wanted = 1; wanted < 70; wanted++) {
                int64_t stride = (tokens - context - 1) / wanted > 1 ? (tokens - context - 1) / wanted : 1, count = 0;
                for (int64_t k = 0; k < wanted; k++)
                    count += k * stride + context < tokens;
                TokenFile file = {.name = "valid.tok", .count = (uint64_t)tokens};
                WindowGrid windows;
                Error error;
                assert_int_equal(spread_windows(&windows, &file, context, (size_t)wanted, &error), count > 0);
                assert_true(count == 0 || (windows.count == (size_t)count && windows.stride == (uint64_t)stride));
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(windows_follow_their_definition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
