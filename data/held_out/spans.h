/* Sets of places in a stream of tokens. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end; /* `end` is not included */
} TokenSpan;

/* In order, with gaps between them. A zeroed set is empty. */
typedef struct {
    TokenSpan *items;
    size_t count, room;
} TokenSpans;

void spans_destroy(TokenSpans *spans); /* leaves an empty set */

/* The span must not begin before the last one does. */
void spans_add(TokenSpans *spans, TokenSpan span);
void spans_remove(TokenSpans *spans, const TokenSpans *removed);
void spans_remove_from(TokenSpans *spans, uint64_t place); /* removes this place and all later ones */

uint64_t spans_size(const TokenSpans *spans);
uint64_t spans_size_within(const TokenSpans *spans, TokenSpan span);

/* Returns the index of the first span that ends after `place`, or spans->count. */
size_t spans_find(const TokenSpans *spans, uint64_t place);
