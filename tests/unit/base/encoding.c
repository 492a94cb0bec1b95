/* Tests UTF-8 validation and repair, and conversion from UTF-16 and UTF-32. */
#include "tests/support/unit.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/memory.h"
#include "tests/support/collect.h"

static void validation_agrees_with_iconv(void **state)
{
    static const char edges[] =
        "aaaa\0\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff";
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    uint64_t random = 1;
    for (int round = 0; round < 200000; round++) {
        char text[16] = "aaaaaaaaaaaaaaa", wide[64], *in = text, *out = wide;
        size_t size = 4 + below(&random, 12), start = below(&random, size - 3), in_left = size, out_left = sizeof wide;
        for (size_t i = start; i < start + 4; i++)
            text[i] = edges[below(&random, sizeof edges - 1)];
        iconv(converter, &in, &in_left, &out, &out_left);
        assert_int_equal(utf8_valid_size(text, size), size - in_left);
    }
    iconv_close(converter);
}

static void an_unfinished_character_is_measured(void **state)
{
    const char *text = "a\xc3\xa9\xf0\x9f\x98\x80";
    const size_t expected[] = {0, 0, 1, 0, 1, 2, 3, 0};
    for (size_t size = 0; size < LENGTH(expected); size++)
        assert_int_equal(utf8_unfinished_size(text, size), expected[size]);
}

static bool is_e_acute(int32_t code_point)
{
    return code_point == 0xe9;
}

static void malformed_bytes_and_rejected_characters_are_replaced(void **state)
{
    const char *text = "a\xc3\xa9\xff\xe2\x82\xac\xe2\x82";
    AUTO_FREE char *valid = utf8_sanitize(text, strlen(text), "?", NULL);
    assert_string_equal(valid, "a\xc3\xa9?\xe2\x82\xac??");
    AUTO_FREE char *plain = utf8_sanitize(text, strlen(text), "<>", is_e_acute);
    assert_string_equal(plain, "a<><>\xe2\x82\xac<><>");
}

static void marked_text_becomes_utf8(void **state)
{
    const struct {
        const char *bytes;
        size_t size;
    } forms[] = {
        {"\xc3\xa9!", 3},         {"\xef\xbb\xbf\xc3\xa9!", 6},          {"\xff\xfe\xe9\0!\0", 6},
        {"\xfe\xff\0\xe9\0!", 6}, {"\xff\xfe\0\0\xe9\0\0\0!\0\0\0", 12}, {"\0\0\xfe\xff\0\0\0\xe9\0\0\0!", 12}};
    Error error;
    size_t size;
    for (size_t i = 0; i < LENGTH(forms); i++) {
        char *text = text_to_utf8(forms[i].bytes, forms[i].size, &size, &error);
        assert_string_equal(text, "\xc3\xa9!");
        assert_int_equal(size, 3);
        free(text);
    }
    assert_null(text_to_utf8("\xff\xfe!\0!", 5, &size, &error));
    assert_string_equal(error.message, "not valid UTF-16LE at byte 4; save it as UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(validation_agrees_with_iconv),
        cmocka_unit_test(an_unfinished_character_is_measured),
        cmocka_unit_test(malformed_bytes_and_rejected_characters_are_replaced),
        cmocka_unit_test(marked_text_becomes_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
