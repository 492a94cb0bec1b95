/* For tests of streams: a sink that keeps every token, a decoder, and bounded random numbers. */
#pragma once

#include "base/math/random.h"
#include "base/memory.h"
#include "tokenizer/bpe/merges.h"
#include "tokenizer/stream/sink.h"
#include "tokenizer/stream/token_list.h"

typedef struct {
    Sink sink;
    TokenList tokens;
} Collector;

static inline bool collect(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    token_list_add(&((Collector *)sink)->tokens, tokens, count);
    return true;
}

/* Returns the tokens' bytes with a NUL after them; the caller frees them. Special ids such as EOS add nothing. */
static inline char *merges_decode(const Merges *merges, const Token *tokens, size_t count, size_t *size)
{
    *size = 0;
    for (size_t i = 0; i < count; i++)
        *size += merges->length[tokens[i]];
    char *bytes = allocate(*size + 1, 1), *end = bytes;
    for (size_t i = 0; i < count; i++) {
        merges_spell(merges, tokens[i], end);
        end += merges->length[tokens[i]];
    }
    return bytes;
}

/* Returns a text stream's bytes, with | for each EOS and a NUL after them; the caller frees them. */
static inline char *spell_documents(const TokenList *tokens)
{
    char *text = allocate(tokens->count + 1, 1);
    for (size_t i = 0; i < tokens->count; i++)
        text[i] = (char)(tokens->items[i] == TOKEN_EOS ? '|' : tokens->items[i] - TOKEN_FIRST_BYTE);
    return text;
}

static inline size_t below(uint64_t *random, size_t limit)
{
    return (size_t)(random_next(random) >> 16) % limit;
}
