/* Losses on evenly spaced windows of a token file. */
#pragma once

#include <stdatomic.h>

#include "data/store/token_file.h"
#include "tokenizer/tokenizer.h"
#include "trainer/engine/engine.h"

/* Window k holds the context + 1 tokens from k × stride on. */
typedef struct {
    uint64_t stride;
    size_t count;
    int context;
} WindowGrid;

/* Up to `wanted` windows, spread over the file. Refuses a file that is shorter than one. */
bool spread_windows(WindowGrid *windows, const TokenFile *tokens, int context, size_t wanted, Error *error);

typedef struct {
    WindowGrid windows;
    double *losses; /* count × context, in nats */

    bool complete;               /* false if it was stopped, and then nothing below is set */
    double last_loss, full_loss; /* means at the last position, and over all */
    double perplexity;
    double bits_per_byte; /* all targets' losses over the bytes that they spell; NaN without merges */
} Evaluation;

bool evaluation_create(Evaluation *evaluation, WindowGrid windows, Error *error);
void evaluation_destroy(Evaluation *evaluation); /* also takes a zeroed one */

/* Gives up between batches of windows once *stop is not 0. `merges` and `stop` may be NULL. The engine's ranks
 * call it together. */
bool evaluate(Evaluation *evaluation, Engine *engine, const TokenFile *tokens, const Tokenizer *tokenizer,
              const atomic_int *stop, Error *error);
