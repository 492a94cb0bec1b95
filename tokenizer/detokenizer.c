#include "tokenizer/detokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/memory.h"
#include "tokenizer/stream/documents.h"

static const char REPLACEMENT[] = "\xef\xbf\xbd";

/* Of the control character that starts here, in well-formed text; 0 if there is none. */
static size_t control_size(const char *text)
{
    uint8_t lead = (uint8_t)text[0];
    if (lead == 0xc2)
        return (uint8_t)text[1] < 0xa0 ? 2 : 0;
    return (lead < ' ' && lead != '\n' && lead != '\t') || lead == 0x7f;
}

static char *printable(const char *bytes, size_t size)
{
    char *text = allocate(size * strlen(REPLACEMENT) + 1, 1), *end = text;
    for (size_t at = 0, valid_end = 0; at < size;) {
        if (at >= valid_end)
            valid_end = at + utf8_valid_size(bytes + at, size - at);
        size_t replaced = at == valid_end ? 1 : control_size(bytes + at);
        if (replaced)
            end = stpcpy(end, REPLACEMENT);
        else
            *end++ = bytes[at];
        at += replaced ? replaced : 1;
    }
    return text;
}

char *detokenizer_next(Detokenizer *detokenizer, Token token)
{
    if (token == TOKEN_EOS) {
        detokenizer->unfinished_size = 0;
        return copy_text("\n" DOCUMENT_SEPARATOR "\n");
    }
    size_t size = detokenizer->unfinished_size + tokenizer_token_size(detokenizer->tokenizer, token);
    char *bytes = allocate(size + 1, 1);
    memcpy(bytes, detokenizer->unfinished, detokenizer->unfinished_size);
    tokenizer_token_bytes(detokenizer->tokenizer, token, bytes + detokenizer->unfinished_size);

    detokenizer->unfinished_size = utf8_unfinished_size(bytes, size);
    size -= detokenizer->unfinished_size;
    memcpy(detokenizer->unfinished, bytes + size, detokenizer->unfinished_size);
    char *text = printable(bytes, size);
    free(bytes);
    return text;
}
