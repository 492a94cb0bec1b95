/* How the merger and the learner hold text while they merge it. There is one slot for each byte, and nothing ever
 * moves. A token's id is stored in its first and its last slot, so either neighbour is found with one read.
 *
 * A "site" is the first slot of a pair of tokens. It is recorded when the pair appears. It is "stale" if another merge
 * has since taken one of the two tokens. */
#pragma once

#include "tokenizer/bpe/merges.h"

/* One merge, with the lengths in slots of its left part and of the whole. */
typedef struct {
    Token16 id, left, right;
    uint32_t left_length, length;
} Join;

static inline Join join_of(const Merges *merges, Token16 id)
{
    Pair pair = merges->parts[id];
    return (Join){id, pair.left, pair.right, merges->length[pair.left], merges->length[id]};
}

/* Returns false if the site is stale. */
static inline bool pair_is_at(Join join, const Token16 *site)
{
    return ((site[0] ^ join.left) | (site[join.left_length] ^ join.right)) == 0;
}

/* Clears the right token's first slot, which makes the site that starts there stale. */
static inline void join_at(Join join, Token16 *site)
{
    site[join.left_length] = TOKEN_PAD;
    site[0] = site[join.length - 1] = join.id;
}
