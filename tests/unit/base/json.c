/* Tests that JSON is parsed strictly, and that numbers keep every digit. */
#include "tests/support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/math/random.h"

static cJSON *parse(const char *text)
{
    Error error;
    cJSON *value = json_parse(text, strlen(text), &error);
    assert_non_null(value);
    return value;
}

static void assert_prints(cJSON *value, JsonStyle style, const char *expected)
{
    char *text = json_print(value, style);
    assert_string_equal(text, expected);
    free(text);
    cJSON_Delete(value);
}

static void any_double_reads_back_the_same(void **unused)
{
    uint64_t stream = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = random_next(&stream);
        double number;
        memcpy(&number, &bits, sizeof number);
        if (!isfinite(number))
            continue;
        cJSON *value = cJSON_CreateNumber(number);
        char *text = json_print(value, JSON_ONE_LINE);
        cJSON *again = parse(text);
        assert_memory_equal(&again->valuedouble, &number, sizeof number);
        cJSON_Delete(again);
        cJSON_Delete(value);
        free(text);
    }
}

static void printing_is_short_and_always_json(void **unused)
{
    const double numbers[] = {0.1, 0.1 + 0.2, 1e-6, 100, NAN, -INFINITY};
    assert_prints(cJSON_CreateDoubleArray(numbers, 6), JSON_ONE_LINE, "[0.1,0.30000000000000004,1e-06,100,null,null]");
    assert_prints(json_create_integer(INT64_MAX), JSON_ONE_LINE, "9223372036854775807");
    assert_prints(cJSON_CreateString("caf\xe9 \xc3\xa9"), JSON_ONE_LINE, "\"caf? \xc3\xa9\"");
    assert_prints(parse("{\"a\":{\"b:\":\"\\t\"}}"), JSON_INDENTED, "{\n  \"a\": {\n    \"b:\": \"\\t\"\n  }\n}");
}

static void each_number_keeps_its_own_digits(void **unused)
{
    const char *text =
        "{\"1\":\"2 \\\" 3\\\\\",\"b\":[true,null,-9007199254740993,{\"4\":18446744073709551615}],\"c\":0}";
    assert_prints(parse(text), JSON_ONE_LINE, text);
    cJSON *changed = parse("7");
    cJSON_SetNumberValue(changed, 8);
    assert_prints(changed, JSON_ONE_LINE, "8");
}

static void integers_are_exact_or_refused(void **unused)
{
    static const struct {
        const char *text;
        bool valid;
        uint64_t value;
    } cases[] = {
        {"18446744073709551615", true, UINT64_MAX},
        {"\"9007199254740993\"", true, 9007199254740993},
        {"1e2", true, 100},
        {"100.0", true, 100},
        {"0", true, 0},
        {"18446744073709551616"},
        {"9007199254740993.0"},
        {"-1"},
        {"0.5"},
        {"\"\""},
        {"\" 1\""},
        {"true"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cJSON *value = parse(cases[i].text);
        uint64_t number;
        assert_int_equal(json_to_uint64(value, &number), cases[i].valid);
        assert_true(!cases[i].valid || number == cases[i].value);
        cJSON_Delete(value);
    }
}

static void what_cjson_lets_through_is_refused_with_its_place(void **unused)
{
    static const char *const cases[][2] = {
        {"{\"a\":1,\n \"b\":{\"é\":1,\"\\u00e9\":2}}", "line 2, column 13: the key"},
        {"[1] x", "line 1, column 5: text follows"},
        {"[0,\r\n-1e999]", "line 2, column 1: this number"},
        {"{\"a\\u0000\":1}", "line 1, column 4: a string cannot"},
        {"\"C:\\users\"", "line 1, column 4: \\u needs"},
        {" \n", "line 1, column 1: empty"},
    };
    Error error;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), &error));
        assert_memory_equal(error.message, cases[i][1], strlen(cases[i][1]));
    }
    assert_null(json_parse("\"a\0b\"", 5, &error));
    cJSON *object = parse("{\"a\":1,\"A\":2,\"b\":\"\\\\u0000\"}");
    assert_true(json_number(object, "A") == 2 && isnan(json_number(object, "B")));
    cJSON_Delete(object);
}

/* Under a sanitizer, this also shows that nothing past the given size is read. */
static void whatever_is_accepted_prints_and_parses_again(void **unused)
{
    static const char sample[] = "{\"a\":[1,-2.5e3,\"x\\\"\\u00e9\",null],\"b\":{\"c\":\"\\\\\",\"d\":10}}";
    static const char alphabet[] = "\"\\u0019-e.,:[]{} ";
    uint64_t stream = 2;
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        size_t size = sizeof sample - 1 - (i % 4 ? 0 : random_next(&stream) % (sizeof sample - 2));
        char *text = memcpy(malloc(size), sample, size);
        for (int change = 0; change <= i % 3; change++)
            text[random_next(&stream) % size] = alphabet[random_next(&stream) % (sizeof alphabet - 1)];
        Error error;
        cJSON *value = json_parse(text, size, &error);
        if (value) {
            char *printed = json_print(value, JSON_ONE_LINE);
            assert_prints(parse(printed), JSON_ONE_LINE, printed);
            free(printed);
            accepted++;
        }
        cJSON_Delete(value);
        free(text);
    }
    assert_true(accepted > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_double_reads_back_the_same),
        cmocka_unit_test(printing_is_short_and_always_json),
        cmocka_unit_test(each_number_keeps_its_own_digits),
        cmocka_unit_test(integers_are_exact_or_refused),
        cmocka_unit_test(what_cjson_lets_through_is_refused_with_its_place),
        cmocka_unit_test(whatever_is_accepted_prints_and_parses_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
