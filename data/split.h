/* Holding out part of a source. Its stream is cut into passages: whole documents, or pieces of long ones whose ends
 * depend on the nearby text alone. A passage's hash picks its part, so repeated text falls on one side. */
#pragma once

#include "data/source.h"

typedef struct {
    size_t passage_size;  /* the usual length of a piece of a long document; 0 if the end is held out instead */
    uint32_t threshold;   /* passages of a lower rank are held out */
    uint64_t train_count; /* with no passages, where the held-out end begins */
} Split;

/* Finds a split that holds out about a tenth, and not much over SPLIT_HELD_OUT_MAX bytes, or ids of a token file. */
enum { SPLIT_HELD_OUT_MAX = 1 << 20 };
bool split_plan(Split *split, Source *source, Error *error);

/* Writes each part to its sink, if that is not NULL. Where a document leaves a part, that part gets an EOS. */
bool split_stream(const Split *split, Source *source, Sink *const sinks[PARTS], const char *task, Error *error);
