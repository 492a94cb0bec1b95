/* Sets of places in a stream of tokens. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end; /* `end` is not included */
} Span;

/* In order, with gaps between them. A zeroed set is empty. */
typedef struct {
    Span *items;
    size_t count, room;
} Spans;

void spans_destroy(Spans *spans); /* leaves an empty set */

/* The span must not begin before the last one does. */
void spans_add(Spans *spans, Span span);
void spans_remove(Spans *spans, const Spans *removed);
void spans_remove_from(Spans *spans, uint64_t place); /* removes this place and all later ones */

uint64_t spans_size(const Spans *spans);
uint64_t spans_size_within(const Spans *spans, Span span);

/* Returns the index of the first span that ends after `place`, or spans->count. */
size_t spans_find(const Spans *spans, uint64_t place);
