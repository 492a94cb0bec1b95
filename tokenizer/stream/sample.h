/* A sink that keeps a whole stream if it fits, and otherwise SAMPLE_PIECES equal pieces spread evenly over it. */
#pragma once

#include "tokenizer/stream/sink.h"

enum { SAMPLE_PIECES = 512 };

typedef struct {
    Sink sink;
    Token *tokens; /* tokens[-1] and tokens[count] are PAD, so every token has two neighbours */
    size_t count;
    uint64_t seen; /* more than count if some were left out */
    size_t piece_size;
    uint32_t ranks[SAMPLE_PIECES];
    Token *piece; /* where the current piece goes, or NULL if it is left out */
} TokenSample;

TokenSample sample_create(size_t limit); /* a multiple of SAMPLE_PIECES */
void sample_finish(
    TokenSample *sample); /* if some were left out, ends each piece with EOS, so that no pair spans two */
void sample_destroy(TokenSample *sample);
