/* Turns the sources that a user names into a tokenizer and two token files, using the cache. */
#pragma once

#include "data/source.h"
#include "tokenizer/tokenizer.h"

typedef struct {
    const char *train;
    const char *valid;          /* NULL or "": a named source's own held-out part, or else a split of train */
    const char *merges_path;    /* NULL or "": learn a tokenizer from the training text */
    const Tokenizer *tokenizer; /* if not NULL, it is copied, and merges_path is ignored */
    ReadOptions read;
    size_t vocab; /* every id will be below this */
} DatasetRequest;

typedef struct {
    TokenFile train, valid; /* named for messages, such as "notes.txt (held-out part)" */
    Tokenizer *tokenizer;   /* NULL if the sources are token files, and none was given */
    char *description;      /* a phrase for reports, with no folder in it */
} Dataset;

/* The caller checks that the parts are long enough. A failure leaves nothing to close. It uses OpenMP's current number
 * of threads, which changes no result. */
bool dataset_open(Dataset *dataset, const DatasetRequest *request, Reporter *reporter, Error *error);
void dataset_close(Dataset *dataset); /* also takes a zeroed one */

/* Opens all of request->train, unsplit, for evaluation; of a named source it opens the held-out part. It learns
 * nothing, so text needs a tokenizer in the request. */
bool dataset_open_whole(TokenFile *tokens, const DatasetRequest *request, Reporter *reporter, Error *error);
