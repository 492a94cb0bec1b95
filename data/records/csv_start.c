#include "data/records/csv_start.h"

#include "base/paths.h"

bool is_named_as_tsv(const char *path)
{
    return strcasestr(path_name(path), ".tsv") != NULL;
}

/* Prose has a space after a comma, as in "Sound,text, and more", so such a line is no header. */
static bool is_header(const char *at, const char *end, char delimiter, const char *field)
{
    bool has_column = false;
    size_t count = 0;
    for (; at < end; count++) {
        const char *next = memchr(at, delimiter, (size_t)(end - at));
        size_t size = (size_t)((next ? next : end) - at);
        if (*at == ' ')
            return false;
        size_t quote = size >= 2 && at[0] == '"' && at[size - 1] == '"';
        has_column |= records_match_column(&(Records){.field = field}, at + quote, size - 2 * quote);
        at = next ? next + 1 : end;
    }
    return has_column && count > 1;
}

bool starts_as_table(const char *text, size_t size, const char *delimiters, const char *field)
{
    size_t line = 0;
    while (line < size && text[line] != '\r' && text[line] != '\n')
        line++;
    for (; *delimiters; delimiters++)
        if (memchr(text + line, *delimiters, size - line) && is_header(text, text + line, *delimiters, field))
            return true;
    return false;
}
