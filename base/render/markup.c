#include "base/render/markup.h"

#include <string.h>

#include "base/encoding.h"

/* Of the character that starts here, in well-formed text, if XML forbids it; otherwise 0. */
static size_t forbidden_size(const char *text)
{
    if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0)
        return 3;
    return (unsigned char)*text < ' ' && *text != '\n' && *text != '\t';
}

void markup_write_text(FILE *out, const char *text)
{
    for (size_t at = 0, valid_end = 0, size = strlen(text); at < size;) {
        if (at >= valid_end)
            valid_end = at + utf8_valid_size(text + at, size - at);
        size_t replaced = at == valid_end ? 1 : forbidden_size(text + at);
        if (replaced)
            fputs("\uFFFD", out);
        else if (strchr("<>&\"'", text[at]))
            fprintf(out, "&#%d;", text[at]);
        else
            fputc(text[at], out);
        at += replaced ? replaced : 1;
    }
}
