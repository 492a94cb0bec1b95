/* The learner's books: for each pair of neighbours, how often it occurs and at which sites. A pair is added once, with
 * all the sites it will ever have, and from then on its count only falls. */
#pragma once

#include "base/hash_table.h"
#include "tokenizer/bpe/merges.h"

typedef struct {
    HashTable pairs;     /* by pair_key: where its list starts in `sites`, and in the lower half its count */
    uint32_t *sites; /* the lists, each after its length; moves when a pair is added */
    size_t sites_used, sites_room;
    uint64_t *heap; /* a count that may be too high, and in the lower half ~pair_key */
    size_t heap_size, heap_room;
} PairIndex;

PairIndex pair_index_create(void);
void pair_index_destroy(PairIndex *index);

/* Returns where in `sites` the caller is to write them, in text order. */
uint32_t pair_index_add(PairIndex *index, Pair pair, uint32_t count);
void pair_index_subtract(PairIndex *index, Pair pair, uint32_t count);

/* Takes out the most frequent pair, and of equals the smallest (left, right). False when none is left. */
bool pair_index_take(PairIndex *index, Pair *pair, uint32_t **sites, size_t *site_count);
