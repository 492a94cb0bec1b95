#include "tokenizer/stream/documents.h"

#include <string.h>

static void end_document(Documents *documents)
{
    if (documents->in_document) {
        *token_list_extend(&documents->tokens, 1) = TOKEN_EOS;
        documents->count++;
    }
    documents->in_document = documents->in_line = documents->newline_held = false;
}

static void add_line(Documents *documents, const char *line, size_t size, bool has_newline)
{
    if (!documents->in_line && size == strlen(DOCUMENT_SEPARATOR) && memcmp(line, DOCUMENT_SEPARATOR, size) == 0) {
        documents->separator_count++;
        end_document(documents);
        return;
    }
    if (documents->newline_held)
        token_list_add_bytes(&documents->tokens, "\n", 1);
    token_list_add_bytes(&documents->tokens, line, size);
    documents->in_document |= documents->newline_held || size > 0;
    documents->newline_held = has_newline;
    documents->in_line = !has_newline;
}

static bool pass_on(Documents *documents, Error *error)
{
    size_t count = documents->tokens.count;
    documents->tokens.count = 0;
    return !count || documents->next->write(documents->next, documents->tokens.items, count, error);
}

bool documents_add(Documents *documents, const char *text, size_t size, Error *error)
{
    for (size_t at = 0; at < size;) {
        const char *line = text + at, *newline = memchr(line, '\n', size - at);
        size_t length = newline ? (size_t)(newline - line) : size - at;
        at += length + 1;
        add_line(documents, line, length - (newline && length && newline[-1] == '\r'), newline != NULL);
    }
    return pass_on(documents, error);
}

bool documents_end(Documents *documents, Error *error)
{
    end_document(documents);
    return pass_on(documents, error);
}
