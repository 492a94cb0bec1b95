/* Tests the reader of CSV and TSV. */
#include "tests/support/records.h"

#include "data/records/csv.h"
#include "data/records/csv_header.h"

static void every_dialect_gives_the_same_documents(void **state)
{
    const RecordCase cases[] = {
        {"id,text\n1,a\n2,b\n", "a|b|"},
        {"id;text\r\n1,5;a\r\n2,5;b", "a|b|"},
        {"id\ttext\r1\ta\r2\tb\r", "a|b|"},
        {"sep=;\nid;text\n1;a\n2;b\n", "a|b|"},
        {"\"sep=|\"\r\nid|text\r\n1|a\r\n2|b", "a|b|"},
        {"\"id\",\"text\"\n\"1\",\"a\"\n\"2\",\"b\" \n", "a|b|"},
        {"id, text\n1, a\n2, \"b\"\n", "a|b|"},
        {"\"id\", \"text\"\n\"1,5\", \"a\"\n\"2\", \"b\"\n", "a|b|"},
        {",text\n0,a\n1,b\n", "a|b|"},
        {"id, TEXT\302\240\n1,a\n2,b\n", "a|b|"},
        {"id,text,,\n1,a,,\n2,b\n", "a|b|"},
        {"\n,\nid,text\n\n1,a\n,\n \n2,b\n\n", "a|b|"},
        {"id,text\n1,a\n\357\273\277id,text\n2,b\n", "a|b|"},
        {"text\na\nb\n", "a|b|"},
        {"```csv\ntext\na\nb\n```\n", "a|b|"},
        {"text,\na,\nb,\n", "a|b|"},
        {"a,b;text\n1;a\n2;b\n", "a|b|"},
        {"id,text\r\r\n1,a\r\r\n2,b\r\r\n", "a|b|"},
        {"id,text,2024\n1,a,5\n2,b,6\n", "a|b|"},
        {"", ""},
        {"\n,\n", ""},
        {"id,text\n", ""},
    };
    assert_read(read_csv, "a.csv", cases, LENGTH(cases));
}

static void titles_are_passed_over(void **state)
{
    const RecordCase cases[] = {
        {"The text of reviews\n\nid,text\n1,a\n2,b\n", "a|b|"},
        {"Text\nid,text\n1,a\n2,b\n", "a|b|"},
        {"Text,\n,\nid,text\n1,a\n2,b\n", "a|b|"},
        {"Reviews, by date\nid,text\n1,a\n2,b\n", "a|b|"},
        {"Exported,2024-01-01\nid,text\n1,a\n2,b\n", "a|b|"},
        {"\"Best\" reviews\n\"unclosed\nid,text\n1,a\n2,b\n", "a|b|"},
        {"Text,,\nMade,today,\nid,stars,text\n1,5,a\n2,5,b\n", "a|b|"},
        {"Column:,text,\nid,stars,text\n1,5,a\n2,5,b\n", "a|b|"},
        {"Text\nid;text\n1;a\n2;b\n", "a|b|"},
        {"Reviews, text\nid\tstars\ttext\n1\t5\ta\n2\t5\tb\n", "a|b|"},
        {"Reviews\ntext\na\nb\n", "a|b|"},
        {"Text\n\ntext\na\nb\n", "a|b|"},
    };
    assert_read(read_csv, "a.csv", cases, LENGTH(cases));
}

static void cells_are_kept_as_they_are(void **state)
{
    const RecordCase cases[] = {
        {"id,text\n1,\"a, \"\"b\"\"\r\n\r\nc\rd\"\n", "a, \"b\"\n\nc\rd|"},
        {"id,text\n1,  a  b \n2,\" c \"\n", "  a  b | c |"},
        {"id,text\n1,\"a\nb;c;text\n1;2;3\n\"\n", "a\nb;c;text\n1;2;3|"},
        {"id, text\n1,a\n2, b\n", "a| b|"},
        {"id,text\n1,a 5\" nail\n", "a 5\" nail|"},
        {"id,kind,text\n1,text,a\n2,text,text\n", "a|text|"},
        {",kind,text\n0,text,a\n1,text,b\n", "a|b|"},
        {"text\na, b\nc; d\n\"e,\nf\"\ntext\n", "a, b|c; d|e,\nf|text|"},
        {"id,text\n1,a\n2,\n3,\"\"\n4\n5,b\n6,c", "a|b|c|", 3},
    };
    assert_read(read_csv, "a.csv", cases, LENGTH(cases));
}

static void a_tsv_may_be_quoted_or_bare(void **state)
{
    const RecordCase cases[] = {
        {"id\ttext\n1\t\"a \"\"b\"\"\"\n2\t\"c\"\n", "a \"b\"|c|"},
        {"id\ttext\n1\t\"a\"\n2\t\"b\nc\"\n", "a|b\nc|"},
        {"\"id\"\t\"text\"\n1\t\"a\"\n", "a|"},
        {"id\ttext\n1\t\"\"\n2\ta\n", "a|", 1},
        {"id\ttext\n1\t\"a\n\t\tb\"\n", "a\n\t\tb|"},
        {"id\ttext\n\"1\"\ta\n", "a|"},
        {"id\ttext\n1\t\"Hi,\" I said.\n2\t\"b\"\n", "\"Hi,\" I said.|\"b\"|"},
        {"id\ttext\n1\t\"a\"\n2\t\"Hi,\" I said.\n", "\"a\"|\"Hi,\" I said.|"},
        {"id\ttext\n1\tI said \"a\".\n2\t\"b\"\n", "I said \"a\".|\"b\"|"},
        {"id\ttext\n1\t\"a\n2\tb\n", "\"a|b|"},
        {"id\ttext\n1\t\"a\n2\tb\"\n3\tc \"d\"\n", "\"a|b\"|c \"d\"|"},
        {"text\n\"Hi,\" I said.\na, b\n", "\"Hi,\" I said.|a, b|"},
    };
    assert_read(read_csv, "a.tsv", cases, LENGTH(cases));
}

static void what_is_ambiguous_or_broken_is_refused(void **state)
{
    const RecordCase cases[] = {
        {"id,text\n1,a\n2,b\n3,c, d\n", "line 4: this row has 3 cells, but the header has 2"},
        {"id,text\r1,\"a\rb\"\r2,c, d\r", "line 4: this row has 3 cells"},
        {"id,text,\r\n1,\"a\r\nb\",\r\n2,c, d,\r\n", "line 4: this row has 3 cells"},
        {"text,id\na,1\nTotal: 1\n", "line 3: this row has 1 cell, but the header has 2"},
        {"text\n1,a\n2,b\n3,c\n", "line 2: this row has 2 cells"},
        {"id,text\n1,a\n2,b\n3,\"c\n4,d\n", "line 4: a quote in this row is never closed"},
        {"id,text\n1,a\n2,b\n3,\"c\n4,\"d\"\n", "line 4: a quoted cell goes on after a quote on line 5"},
        {"Title\ntext,id,Text\na,1,b\n", "line 2: columns 1 and 3"},
        {"id\ttext\n1\ta\n2\t\"b\"\n", "line 3: a cell starts and ends with a quote"},
        {"id\ttext\n1\t\"a\n2\tb\"\n", "line 2: a cell starts and ends with a quote"},
        {"id\ttext\n1\t\"a \"\"b\"\"\"\n2\t\"Hi,\" I said.\n", "line 3: a quoted cell goes on"},
        {"id\ttext\n1\t\"Hi,\" I said.\n2\t\"a\nb\"\n", "line 4: this row has 1 cell,"},
        {"id,text\n1,\n2,\n3,a\n", "null or missing in 2 of 3"},
    };
    assert_refused(read_csv, "a.csv", cases, LENGTH(cases));
}

static void a_missing_column_is_refused_with_the_header(void **state)
{
    const RecordCase cases[] = {
        {"Reviews,\n\nid,body\n1,a\n", "no field \"text\"; its fields are \"id\", \"body\";"},
        {"id\tbody\n1\ta, b, c\n2\td, e, f\n", "its fields are \"id\", \"body\";"},
        {"id,kind,body\n1,image,a\n2,text,b\n3,text,c\n", "its fields are \"id\", \"kind\", \"body\";"},
        {"id,body\n1,\"a\ntext\nb\"\n2,c\n", "its fields are \"id\", \"body\";"},
        {"id,type,body\r\r\n1,text,a\r\r\n2,image,b\r\r\n", "its fields are \"id\", \"type\", \"body\";"},
        {"id,type,2024\n1,text,a\n2,image,b\n", "its fields are \"id\", \"type\", \"2024\";"},
        {"type,2024\ntext,a\nimage,b\n", "its fields are \"type\", \"2024\";"},
        {"1,image,a\n2,text,b\n3,text,c\n", "add a header row if line 1"},
        {"1,text,a\n2,image,b\n", "line 1 has a cell \"text\", but looks like data"},
        {"id,body\n1,a second; text\n2,b; c\n", "its fields are \"id\", \"body\";"},
        {"body\na; text\nb\n", "its fields are \"body\";"},
        {"Type,Text\nid,text\n1,a\n", "line 2: this row and the one above both name"},
        {"id|text\n1|a, b\n2|c, d\n", "delimited by |"},
        {"body\na\n", "its fields are \"body\";"},
        {"1,a\n2,b\n", "add a header row if line 1"},
    };
    assert_refused(read_csv, "a.csv", cases, LENGTH(cases));
}

static void a_block_may_end_anywhere(void **state)
{
    assert_read_across_blocks(read_csv, "text,id\n\"", "\"\"b\"  ,1\r\n\"é\r\nc\",2\r\nd,3", "\"b|é\nc|d|");
}

static void long_rows_and_late_quotes_are_read(void **state)
{
    AUTO_FREE char *row = repeated("id,text\n1,\"", "a,", CSV_SEARCHED_BYTES, "\"\n");
    AUTO_FREE char *text = repeated("", "a,", CSV_SEARCHED_BYTES, "|");
    AUTO_FREE char *rows = repeated("id\ttext\n", "1\ta\n", CSV_SEARCHED_BYTES, "2\t\"Hi,\" I said.\n");
    AUTO_FREE char *texts = repeated("", "a|", CSV_SEARCHED_BYTES, "\"Hi,\" I said.|");
    assert_read(read_csv, "a.csv", (RecordCase[]){{row, text}, {rows, texts}}, 2);
}

static void limits_are_refused(void **state)
{
    AUTO_FREE char *late = repeated("", "title\n", CSV_SEARCHED_ROWS, "id,text\n1,a\n");
    AUTO_FREE char *wide = repeated("id,text\n", ",", CSV_CELLS_MAX, "\n");
    AUTO_FREE char *header = repeated("", "a", CSV_SEARCHED_BYTES, ",text\n");
    AUTO_FREE char *endless = repeated("id,text\n1,\"", "sixteen letters ", RECORD_MAX / 16, "");
    const RecordCase cases[] = {
        {late, "no field \"text\""},
        {wide, "line 2: this row has more than the limit of 65536 cells"},
        {header, "line 1: this row is longer than the limit of 1 MiB"},
        {endless, "line 2: this row is longer than the limit of 64 MiB"},
    };
    assert_refused(read_csv, "a.csv", cases, LENGTH(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_same_documents),
        cmocka_unit_test(titles_are_passed_over),
        cmocka_unit_test(cells_are_kept_as_they_are),
        cmocka_unit_test(a_tsv_may_be_quoted_or_bare),
        cmocka_unit_test(what_is_ambiguous_or_broken_is_refused),
        cmocka_unit_test(a_missing_column_is_refused_with_the_header),
        cmocka_unit_test(a_block_may_end_anywhere),
        cmocka_unit_test(long_rows_and_late_quotes_are_read),
        cmocka_unit_test(limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
