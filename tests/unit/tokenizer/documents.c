/* Tests how text becomes documents. The results are spelled with | for each EOS. */
#include "tests/support/unit.h"

#include "tests/support/collect.h"
#include "tokenizer/stream/documents.h"

#define END DOCUMENT_SEPARATOR

typedef bool Finish(Documents *documents, Error *error);

/* Gives the text in pieces of every size, the first of which is also shortened in every way. */
static void assert_documents(const char *text, Finish *finish, const char *expected)
{
    size_t size = strlen(text);
    for (size_t step = 1; step <= size; step++)
        for (size_t first = 0; first < step; first++) {
            Collector collector = {{collect}};
            Documents documents = {.next = &collector.sink};
            for (size_t at = 0, piece = first; at < size; at += piece, piece = step)
                assert_true(documents_add(&documents, text + at, piece < size - at ? piece : size - at, NULL));
            assert_true(finish(&documents, NULL));
            AUTO_FREE char *spelled = spell_documents(&collector.tokens);
            assert_string_equal(spelled, expected);
            free(collector.tokens.items);
        }
}

static void a_separator_may_stand_anywhere(void **state)
{
    const char *texts[] = {"a\n" END "\nb\n",
                           "a" END "\nb" END,
                           "a\n" END "b",
                           "a" END "b",
                           "a\n" END " \t\r\nb" END " ",
                           "a\r\n" END "\r\nb\r\n" END "\r\n",
                           END "a" END END "\n\n" END "b"};
    for (size_t i = 0; i < LENGTH(texts); i++)
        assert_documents(texts[i], documents_end, "a|b|");
}

static void only_one_newline_is_dropped_on_each_side(void **state)
{
    assert_documents("\na\n\n" END "\n\nb " END " c\n\n", documents_end, "\na\n|\nb | c\n|");
}

static void what_only_starts_like_a_separator_or_a_crlf_is_text(void **state)
{
    assert_documents("a\r\r\nb\r" END "\rc\r", documents_end, "a\r\nb\r|\rc\r|");
    assert_documents("<<|end<" END "<|endoftext|\n<|endof", documents_end, "<<|end<|<|endoftext|\n<|endof|");
}

static void an_open_document_keeps_its_end(void **state)
{
    assert_documents("a" END "b\r\n", documents_leave_open, "a|b\n");
    assert_documents("a\n<|end", documents_leave_open, "a\n<|end");
    assert_documents("a" END " ", documents_leave_open, "a| ");
    assert_documents("a" END "\n", documents_leave_open, "a|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_separator_may_stand_anywhere),
        cmocka_unit_test(only_one_newline_is_dropped_on_each_side),
        cmocka_unit_test(what_only_starts_like_a_separator_or_a_crlf_is_text),
        cmocka_unit_test(an_open_document_keeps_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
