/* How the encoder and the learner hold text while they merge it. There is one slot for each byte, and nothing ever
 * moves: a token's id stands in its first and its last slot, so its neighbours are one read away. A site is the first
 * slot of a pair. Sites are noted when their pair comes about, and may be stale by the time of its merge. */
#pragma once

#include "tokenizer/bpe/merges.h"

/* The constants of one merge. */
typedef struct {
    Token id, left, right;
    uint32_t left_length, length;
} Join;

static inline Join join_of(const Merges *merges, Token id)
{
    Pair pair = merges->parts[id];
    return (Join){id, pair.left, pair.right, merges->length[pair.left], merges->length[id]};
}

/* False if the site is stale. */
static inline bool stands_at(Join join, const Token *site)
{
    return ((site[0] ^ join.left) | (site[join.left_length] ^ join.right)) == 0;
}

static inline void join_at(Join join, Token *site)
{
    site[join.left_length] = TOKEN_PAD;
    site[0] = site[join.length - 1] = join.id;
}

/* For tables. It also orders pairs by (left, right). */
static inline uint32_t pair_key(Token left, Token right)
{
    return (uint32_t)left << 16 | right;
}
