/* Tests the reader of JSON Lines and JSON arrays. */
#include "tests/support/records.h"

#include "data/records/json_cutter.h"
#include "data/records/json_records.h"

static void every_layout_gives_the_same_documents(void **state)
{
    const RecordCase cases[] = {
        {"{\"text\": \"a\"}\n{\"text\": \"b\"}\n", "a|b|"},
        {"\r\n{\"text\": \"a\"}\r\n \t\r\n{\"text\": \"b\"}", "a|b|"},
        {"{\"text\": \"a\"}\r{\"text\": \"b\"}", "a|b|"},
        {"{\"text\": \"a\"}{\"text\": \"b\"}", "a|b|"},
        {"{\"text\": \"a\"}\n\357\273\277{\"text\": \"b\"}", "a|b|"},
        {"{\n  \"text\": \"a\"\n}\n{\n  \"text\": \"b\"\n}\n", "a|b|"},
        {"[{\"text\": \"a\"},{\"text\": \"b\"}]", "a|b|"},
        {" [\n  {\"text\": \"a\"} ,\n  {\"text\": \"b\"}\n]\n", "a|b|"},
        {"[\"a\", \"b\"]", "a|b|"},
        {"\"a\"\n\"b\"", "a|b|"},
        {"{\"in\": {\"text\": \"}\"}, \"list\": [\"]\\\\\", \"\\\"\"], \"text\": \"a\"}\n{\"text\": \"b\"}", "a|b|"},
        {"{\"Text\": \"a\"}\n{\" TEXT \": \"b\"}", "a|b|"},
        {"{\"Text\": \"c\", \"text\": \"a\", \"id\": 1, \"id\": 2}\n{\"text\": \"b\"}", "a|b|"},
        {"", ""},
        {"[ ]", ""},
        {"[\"\", \"\", \"a\"]", "a|"},
    };
    assert_read(read_json, "a.json", cases, LENGTH(cases));
}

static void what_python_writes_is_read(void **state)
{
    const RecordCase cases[] = {
        {"{\"x\": [NaN, Infinity, -Infinity, 1e999, -0.0], \"text\": \"NaN -1\"}", "NaN -1|"},
        {"{\"x\": 9999999999999999999999999999999999999999999999999999999999999999999999, \"text\": \"a\"}", "a|"},
        {"[\"\\ud83d\\ude00 \\u00e9\\/\\t\"]", "😀 é/\t|"},
        {"[\"\\ud83d\", \"\\ude00a\", \"\\ud83d\\ud83d\\ude00\", \"\\\\ud83d\"]",
         "\357\277\275|\357\277\275a|\357\277\275😀|\\ud83d|"},
        {"{\"\\u0000\": \"\\u0000\", \"text\": \"a\"}", "a|"},
    };
    assert_read(read_json, "a.json", cases, LENGTH(cases));
}

static void missing_texts_are_counted(void **state)
{
    const RecordCase cases[] = {
        {"{\"text\": \"a\"}\n{\"text\": null}\n{\"text\": \"b\"}", "a|b|", 1},
        {"{\"text\": \"a\"}\n{\"text\": NaN}\n{}\n{\"text\": \"b\"}", "a|b|", 2},
        {"[null, \"a\", NaN, \"b\"]", "a|b|", 2},
        {"\"a\"\nnull", "a|", 1},
    };
    assert_read(read_json, "a.json", cases, LENGTH(cases));
}

static void wrong_fields_are_refused(void **state)
{
    const RecordCase cases[] = {
        {"{\"id\": 1, \"body\": \"a\"}\n{\"title\": \"b\"}",
         "no field \"text\"; its fields are \"id\", \"body\", \"title\""},
        {"{\"text\": \"a\"}\n{\"text\": null}\n{}", "null or missing in 2 of 3"},
        {"{\"text\": null}", "null or missing in 1 of 1"},
        {"{\"text\": \"a\"}\n{\"text\": 0}", "line 2, column 1: the field \"text\" is not a string but a number"},
        {"{\"text\": [\"a\"], \"id\": 1}", "but a list; its fields are \"text\", \"id\""},
        {"{\"text\": {\"0\": \"a\"}}", "but an object"},
        {"[[\"a\"]]", "line 1, column 2: this record is a list"},
        {"[1]", "this record is a number"},
        {"{\"text\": \"a\", \"text\": \"b\"}", "\"text\" appears twice"},
        {"{\"Text\": \"a\", \"TEXT\": \"b\"}", "\"text\" appears twice"},
        {"{\"version\": 1, \"data\": [{\"text\": \"a\"}]}", "its fields are \"version\", \"data\""},
        {"{\"data\": [{\"text\": \"a\"}]}", "take them out"},
    };
    assert_refused(read_json, "a.json", cases, LENGTH(cases));
}

static void broken_files_are_refused_with_the_place(void **state)
{
    const RecordCase cases[] = {
        {"{\"text\": \"a\"}\n{\"text\": \"b}\n{\"text\": \"a\"}", "line 2, column 13: the line ends inside a string"},
        {"{\"text\": \"a\"}\n{\"text\": \"b\"\n{\"text\": \"a\"}",
         "line 2, column 1: the record that starts here never ends"},
        {"{\"text\": \"a\"}\n{\"text\": \"b", "cut short"},
        {"[{\"text\": \"a\"},\n{\"text\": \"b\"}", "line 2, column 14: the list never ends"},
        {"[{\"text\": \"a\"},]", "a comma follows"},
        {"[{\"text\": \"a\"}\n{\"text\": \"b\"}]", "line 2, column 1: a comma or"},
        {"{\"text\": \"a\"},\n{\"text\": \"b\"}", "line 1, column 14: a comma between"},
        {"{\"text\": \"a\"}}", "stray comma or bracket"},
        {"[\"a\"]\n[\"b\"]", "line 2, column 1: text follows"},
        {"// Stories\n[]", "line 1, column 1: JSON allows no comments"},
        {"{'text': 'a'}", "double quotes"},
        {"[\"é\", {\"x\": NaN, \"text\": a}]", "line 1, column 26: not valid JSON"},
        {"{\"x\": 1.2.3, \"text\": \"a\"}", "not valid JSON"},
        {"{\"text\": \"a\"}\nThe end", "line 2, column 1: not valid JSON"},
        {"[\"C:\\users\"]", "column 5: not an escape"},
        {"[\"\\u12\"]", "four hex digits"},
    };
    assert_refused(read_json, "a.json", cases, LENGTH(cases));
}

static void nuls_are_kept_only_when_escaped(void **state)
{
    const char escaped[] = "\"a\"\n\"\\u0000\\u0001\\u0002\xff\\\\u0000\"", expected[] = "a|\0\1\2\xff\\u0000|";
    AUTO(reading_free) Reading reading = read_records(read_json, "a", escaped, strlen(escaped));
    assert_int_equal(reading.size, sizeof expected - 1);
    assert_memory_equal(reading.text, expected, reading.size);
    assert_int_equal(reading.first_nul_line, 2);
    AUTO(reading_free) Reading raw = read_records(read_json, "a", "\"a\0\"", 4);
    assert_non_null(strstr(raw.text, "column 3: a NUL byte"));
}

static void a_block_may_end_anywhere(void **state)
{
    assert_read_across_blocks(read_json, "[\"", "\\\\\\\"\\\\\" , {\"x\": [NaN], \"text\": \"\\\"é\"}]", "\\\"\\|\"é|");
}

static void limits_are_refused(void **state)
{
    AUTO_FREE char *deep = repeated("{\"a\": ", "[", 1000, "");
    AUTO_FREE char *many = repeated("{\"n\": 1, \"a\": {\"b\": 2}, \"data\": [", "0,", JSON_RECORD_VALUES_MAX, "0]}");
    AUTO_FREE char *endless = repeated("\n\"", "sixteen letters ", RECORD_MAX / 16, "");
    const RecordCase cases[] = {
        {deep, "nested at most 1000 deep"},
        {many, "more than the limit of 2097152 values"},
        {many, "its fields are \"n\", \"a\", \"data\""},
        {endless, "line 2, column 1: this record is longer than the limit of 64 MiB"},
    };
    assert_refused(read_json, "a.json", cases, LENGTH(cases));
}

static void records_are_told_from_other_text(void **state)
{
    const char *records[] = {"{\"text\": \"a\"}",
                             "\n{\"text\": \"a\"}\r\n{\"text\": \"b\"}",
                             "{\"id\": 1}\n{\"id\": 2}\n",
                             "{\"id\": 1, \"body\": \"longer than the blo",
                             "{\n  \"data\": [\n",
                             "{}\n{\"text\": \"a\"}",
                             "{\"text\": \"a\"},\n{\"text\": \"b\"}",
                             "{\"text\": \"a\"}\nbroken\n{\"text\": \"b\"}",
                             "{\"text\": \"broken}\n{\"text\": \"b\"}",
                             "[{\"text\": \"a\"}]\n",
                             "[\n  {\n    \"te\\\"xt\": \"a",
                             "[\"a\", \"b\"]",
                             "[null, \"a\", \"longer than the blo",
                             "[\"a\", \"b\"]\n[\"c\", \"d\"]\n"};
    const char *others[] = {"",
                            " \n",
                            "Once upon a time",
                            "\"Hello,\" she said.\n",
                            "[2024-01-01] started\n",
                            "[1] A note\n",
                            "[section]\nkey = 1\n",
                            "[\"section\"]\nkey = 1\n",
                            "[a link](b)",
                            "[\"A title\"](b) is a link",
                            "[\"Hello,\" she said.]\n",
                            "[\"Hello\nthere\"]",
                            "[{a}]",
                            "{{ title }}",
                            "{\\rtf1",
                            "{ int a; }",
                            "{\"Hello,\" she said}",
                            "{} is empty",
                            "{\"a\": 1} is an object.\n",
                            "{\n\"title\": \"A\"\n}\n\nProse.\n",
                            "{",
                            "["};
    for (size_t i = 0; i < LENGTH(records); i++)
        if (!starts_as_json_records(records[i], strlen(records[i])))
            fail_msg("not taken for records: %s", records[i]);
    for (size_t i = 0; i < LENGTH(others); i++)
        if (starts_as_json_records(others[i], strlen(others[i])))
            fail_msg("taken for records: %s", others[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_documents),
        cmocka_unit_test(what_python_writes_is_read),
        cmocka_unit_test(missing_texts_are_counted),
        cmocka_unit_test(wrong_fields_are_refused),
        cmocka_unit_test(broken_files_are_refused_with_the_place),
        cmocka_unit_test(nuls_are_kept_only_when_escaped),
        cmocka_unit_test(a_block_may_end_anywhere),
        cmocka_unit_test(limits_are_refused),
        cmocka_unit_test(records_are_told_from_other_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
