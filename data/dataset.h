/* From the SOURCEs that a user names to token files, through the cache. */
#pragma once

#include "base/reporter.h"
#include "data/source.h"
#include "tokenizer/tokenizer.h"

typedef struct {
    const char *train;
    const char *valid;       /* NULL or "": a named source's own held-out part, or else a split of train */
    const char *merges_path; /* NULL or "": learn them from the training text */
    const Tokenizer *tokenizer;    /* if not NULL, takes the place of merges_path */
    const char *field;       /* of JSON Lines; NULL or "" means "text" */
    size_t vocab;            /* every id will be below this */
} DatasetRequest;

typedef struct {
    TokenFile train, valid;
    Tokenizer *tokenizer;    /* NULL for token files that came with none */
    char *description; /* a phrase for reports, with no folder in it */
} Dataset;

/* Uses OpenMP's current number of threads, on which no result depends. The caller checks that the parts are long
 * enough; their names read "notes.txt (held-out part)". A failure leaves nothing to close. */
bool dataset_open(Dataset *dataset, const DatasetRequest *request, Reporter *reporter, Error *error);
void dataset_close(Dataset *dataset); /* also takes a zeroed one */

/* All of request->train, unsplit, to evaluate on; of a named source, its held-out part. Text needs merges. */
bool dataset_open_whole(TokenFile *tokens, const DatasetRequest *request, Reporter *reporter, Error *error);
