#include "base/render/markup.h"

#include "base/encoding.h"
#include "base/memory.h"

static bool is_forbidden_in_xml(int32_t code_point)
{
    return (code_point < ' ' && code_point != '\n' && code_point != '\t') || code_point == 0xfffe ||
           code_point == 0xffff;
}

void markup_write_text(FILE *out, const char *text)
{
    AUTO_FREE char *valid = utf8_sanitize(text, strlen(text), "\uFFFD", is_forbidden_in_xml);
    for (const char *at = valid; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}
