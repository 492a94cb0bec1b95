/* Holds out about a tenth of a source, but not much over 2^20 bytes, or ids of a token file. Whole passages are held
 * out where that is possible, and no line that is also trained on. */
#pragma once

#include "data/held_out/spans.h"
#include "data/source.h"
#include "tokenizer/tokenizer.h"

/* A state records its method by name, so what a method gives must never change. */
typedef enum {
    SPLIT_NONE,     /* the held-out part is a source of its own */
    SPLIT_LINES,    /* no long line is on both sides */
    SPLIT_RUNS,     /* the same for a token file without merges, with runs of ids in place of lines */
    SPLIT_PASSAGES, /* passages alone, as release 0.1.0 split; copies of a line may be on both sides */
    SPLIT_METHODS,
} SplitMethod;

extern const char *const split_method_names[SPLIT_METHODS];

/* Set the first two members, and zero the rest. Planning reads the source, so it is put off until the split is used. */
typedef struct {
    SplitMethod method;
    const Tokenizer *tokenizer; /* SPLIT_LINES needs it to find the lines of a token file */
    bool planned;
    bool holds_out_end; /* the source is too short or repetitive to split by its content */
    TokenSpans held_out;
} Split;

bool split_plan(Split *split, Source *source, Error *error); /* does nothing the second time */
void split_destroy(Split *split);

/* Writes each part to its sink, unless that is NULL. Where a document changes parts, the part it leaves gets an EOS. If
 * `split` is NULL, the whole source is the training part. */
bool split_stream(Split *split, Source *source, Sink *const sinks[PARTS], const char *task, Error *error);
