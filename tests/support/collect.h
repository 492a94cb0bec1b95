/* For tests of streams: a sink that keeps every token, and bounded random numbers. */
#pragma once

#include "base/math/random.h"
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

static inline size_t below(uint64_t *random, size_t limit)
{
    return (size_t)(random_next(random) >> 16) % limit;
}
