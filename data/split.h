/* Holds out part of a source. The stream is cut into passages: whole documents, or pieces of long ones whose ends
 * depend only on the nearby text. A hash of each passage gives it a rank, and the lowest ranks are held out. So a text
 * that is repeated always goes to the same part. */
#pragma once

#include "data/source.h"

/* Start with it zeroed. Planning reads the source, so it is put off until the split is first used. */
typedef struct {
    bool planned;
    size_t passage_size;  /* the usual length of a piece of a long document; 0 if the end is held out instead */
    uint32_t threshold;   /* passages of a lower rank are held out */
    uint64_t train_count; /* if passage_size is 0, the held-out end begins after this many tokens */
} Split;

bool split_plan(Split *split, Source *source, Error *error); /* does nothing the second time */

/* Writes each part to its sink, unless that is NULL. Where a document changes parts, the part it leaves gets an EOS.
 * About a tenth is held out, but not much over 2^20 bytes, or ids of a token file. If `split` is NULL, the whole source
 * is the training part. */
bool split_stream(Split *split, Source *source, Sink *const sinks[PARTS], const char *task, Error *error);
