/* Holds out passages: whole documents, or pieces of long ones whose ends depend only on the nearby text. A hash of each
 * passage gives it a rank, and the lowest ranks are held out. This was the whole split of release 0.1.0, and its runs
 * go on only while every result here stays the same. */
#pragma once

#include "data/held_out/spans.h"
#include "data/source.h"

enum { RANKS = 1 << 16, HELD_OUT_MAX = 1 << 20 };

typedef struct {
    size_t size;       /* the usual length of a piece of a long document; 0 if the end is held out instead */
    uint64_t total;    /* the source's tokens */
    uint64_t wanted;   /* a tenth of them, or HELD_OUT_MAX if that is less */
    uint64_t *weights; /* tokens by rank */
} Passages;

/* Finds the largest size at which not far too much would be held out. Destroy the passages after a failure too. */
bool passages_measure(Passages *passages, Source *source, Error *error);
void passages_destroy(Passages *passages);

/* Adds passages of at least `wanted` tokens in all to an empty set. `wanted` must not exceed the total. The whole
 * source goes on to `next`, unless that is NULL, and each token reaches it only once its side is known. */
bool passages_hold_out(const Passages *passages, uint64_t wanted, Source *source, TokenSpans *held_out, Sink *next,
                       Error *error);
