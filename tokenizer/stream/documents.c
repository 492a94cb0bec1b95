#include "tokenizer/stream/documents.h"

#include <string.h>

#include "base/memory.h"

enum { SEPARATOR_SIZE = sizeof DOCUMENT_SEPARATOR - 1 };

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

static bool end_document(Documents *documents, Error *error)
{
    if (documents->in_document) {
        documents->buffer[documents->buffered++] = TOKEN_EOS;
        documents->count++;
    }
    documents->in_document = documents->newline_held = documents->after_separator = false;
    return flush(documents, error);
}

static bool add_separator(Documents *documents, Error *error)
{
    bool ok = end_document(documents, error);
    documents->after_separator = true;
    documents->blank_count = 0;
    return ok;
}

/* Holds more of a separator's line, and returns true, if that line is blank so far. */
static bool hold_blanks(Documents *documents, const char *line, size_t size)
{
    if (size > sizeof documents->blanks - documents->blank_count)
        return false;
    for (size_t i = 0; i < size; i++)
        if (line[i] != ' ' && line[i] != '\t')
            return false;
    memcpy(documents->blanks + documents->blank_count, line, size);
    documents->blank_count += size;
    return true;
}

/* Adds the blanks or the newline that waited to see whether text follows. */
static bool add_waiting(Documents *documents, Error *error)
{
    bool ok = documents->after_separator ? add_bytes(documents, documents->blanks, documents->blank_count, error)
                                         : add_bytes(documents, "\n", documents->newline_held, error);
    documents->after_separator = documents->newline_held = false;
    return ok;
}

static bool add_line(Documents *documents, const char *line, size_t size, bool has_newline, Error *error)
{
    if (documents->after_separator && hold_blanks(documents, line, size)) {
        documents->after_separator = !has_newline;
        return true;
    }
    if (!add_waiting(documents, error))
        return false;
    documents->newline_held = has_newline;
    return add_bytes(documents, line, size, error);
}

/* The text has no separator. */
static bool add_lines(Documents *documents, const char *text, size_t size, Error *error)
{
    for (size_t at = 0; at < size;) {
        const char *line = text + at, *newline = memchr(line, '\n', size - at);
        size_t length = newline ? (size_t)(newline - line) : size - at;
        bool ends_in_crlf = newline && length && newline[-1] == '\r';
        if (!add_line(documents, line, length - ends_in_crlf, newline != NULL, error))
            return false;
        at += length + 1;
    }
    return true;
}

/* What was held is ordinary text after all. */
static bool add_held(Documents *documents, Error *error)
{
    size_t size = documents->held_size;
    documents->held_size = 0;
    return add_lines(documents, documents->held, size, error);
}

/* Goes on with the CRLF or separator that the last piece left unfinished, and sets *used to the bytes that it takes. */
static bool continue_held(Documents *documents, const char *text, size_t size, size_t *used, Error *error)
{
    const char *rest = documents->held + documents->held_size;
    size_t count = size < strlen(rest) ? size : strlen(rest);
    if (memcmp(text, rest, count) != 0)
        return add_held(documents, error);
    *used = count;
    documents->held_size = rest[count] ? documents->held_size + count : 0;
    if (documents->held_size)
        return true;
    return *rest == '\n' ? add_lines(documents, "\n", 1, error) : add_separator(documents, error);
}

/* Holds the text's end if it starts a CRLF or a separator, and returns the size of what comes before. */
static size_t hold_end(Documents *documents, const char *text, size_t size)
{
    documents->held = text[size - 1] == '\r' ? "\r\n" : DOCUMENT_SEPARATOR;
    size_t longest = strlen(documents->held) - 1, count = size < longest ? size : longest;
    while (count &&
           (text[size - count] != documents->held[0] || memcmp(text + size - count, documents->held, count) != 0))
        count--;
    documents->held_size = count;
    return size - count;
}

/* Few bytes of a text are '<', so this is faster than memmem. */
static const char *find_separator(const char *at, const char *end)
{
    for (; (at = memchr(at, DOCUMENT_SEPARATOR[0], (size_t)(end - at))); at++)
        if (end - at >= SEPARATOR_SIZE && memcmp(at, DOCUMENT_SEPARATOR, SEPARATOR_SIZE) == 0)
            return at;
    return NULL;
}

bool documents_add(Documents *documents, const char *text, size_t size, Error *error)
{
    size_t at = 0;
    if (size && documents->held_size && !continue_held(documents, text, size, &at, error))
        return false;
    for (const char *found; at < size && (found = find_separator(text + at, text + size));) {
        if (!add_lines(documents, text + at, (size_t)(found - text) - at, error) || !add_separator(documents, error))
            return false;
        at = (size_t)(found - text) + SEPARATOR_SIZE;
    }
    if (at < size && !add_lines(documents, text + at, hold_end(documents, text + at, size - at), error))
        return false;
    return flush(documents, error);
}

bool documents_end(Documents *documents, Error *error)
{
    return add_held(documents, error) && end_document(documents, error);
}

bool documents_leave_open(Documents *documents, Error *error)
{
    return add_held(documents, error) && add_waiting(documents, error) && flush(documents, error);
}
