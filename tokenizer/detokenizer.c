#include "tokenizer/detokenizer.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "tokenizer/stream/documents.h"

static bool is_unprintable(int32_t code_point)
{
    return (code_point < ' ' && code_point != '\n' && code_point != '\t') || (code_point >= 0x7f && code_point < 0xa0);
}

char *detokenizer_next(Detokenizer *detokenizer, Token token, size_t skipped)
{
    if (token == tokenizer_eos(detokenizer->tokenizer)) {
        detokenizer->unfinished_size = 0;
        return copy_text("\n" DOCUMENT_SEPARATOR "\n");
    }
    size_t size = detokenizer->unfinished_size + tokenizer_token_size(detokenizer->tokenizer, token);
    AUTO_FREE char *room = allocate(size + 1, 1);
    tokenizer_token_bytes(detokenizer->tokenizer, token, room + detokenizer->unfinished_size);
    char *bytes = memcpy(room + skipped, detokenizer->unfinished, detokenizer->unfinished_size);
    size -= skipped;

    detokenizer->unfinished_size = utf8_unfinished_size(bytes, size);
    size -= detokenizer->unfinished_size;
    memcpy(detokenizer->unfinished, bytes + size, detokenizer->unfinished_size);
    return utf8_sanitize(bytes, size, "\uFFFD", is_unprintable);
}
