#include "tokenizer/stream/documents.h"

#include <string.h>

#include "base/memory.h"

static bool flush(Documents *documents, Error *error)
{
    size_t count = documents->buffered;
    documents->buffered = 0;
    return !count || documents->next->write(documents->next, documents->buffer, count, error);
}

/* Never leaves the buffer full, so there is always room for an EOS. */
static bool add_bytes(Documents *documents, const char *bytes, size_t size, Error *error)
{
    while (size) {
        size_t room = LENGTH(documents->buffer) - documents->buffered, taken = size < room ? size : room;
        Token *tokens = documents->buffer + documents->buffered;
        for (size_t i = 0; i < taken; i++)
            tokens[i] = TOKEN_FIRST_BYTE + (unsigned char)bytes[i];
        documents->buffered += taken;
        documents->in_document = true;
        if (taken == room && !flush(documents, error))
            return false;
        bytes += taken;
        size -= taken;
    }
    return true;
}

bool documents_end(Documents *documents, Error *error)
{
    if (documents->in_document) {
        documents->buffer[documents->buffered++] = TOKEN_EOS;
        documents->count++;
    }
    documents->in_document = documents->in_line = documents->newline_held = false;
    return flush(documents, error);
}

static bool add_line(Documents *documents, const char *line, size_t size, bool has_newline, Error *error)
{
    if (!documents->in_line && size == strlen(DOCUMENT_SEPARATOR) && memcmp(line, DOCUMENT_SEPARATOR, size) == 0) {
        documents->separator_count++;
        return documents_end(documents, error);
    }
    if (documents->newline_held && !add_bytes(documents, "\n", 1, error))
        return false;
    documents->newline_held = has_newline;
    documents->in_line = !has_newline;
    return add_bytes(documents, line, size, error);
}

bool documents_add(Documents *documents, const char *text, size_t size, Error *error)
{
    for (size_t at = 0; at < size;) {
        const char *line = text + at, *newline = memchr(line, '\n', size - at);
        size_t length = newline ? (size_t)(newline - line) : size - at;
        bool ends_in_crlf = newline && length && newline[-1] == '\r';
        if (!add_line(documents, line, length - ends_in_crlf, newline != NULL, error))
            return false;
        at += length + 1;
    }
    return flush(documents, error);
}
