/* A sink that keeps a whole stream if it fits, and otherwise SAMPLE_PIECES equal pieces spread evenly over it. */
#pragma once

#include "tokenizer/stream/sink.h"
#include "tokenizer/stream/token16.h"

enum { SAMPLE_PIECES = 512 };

typedef struct {
    Sink sink;
    Token16 *tokens; /* tokens[-1] and tokens[count] are PAD, so every token has two neighbours */
    size_t count;    /* set by sample_finish */
    uint64_t seen;   /* the stream's length; more than count if some tokens were left out */
    size_t piece_size;
    uint32_t ranks[SAMPLE_PIECES]; /* of the pieces that are kept */
    Token16 *piece;                /* where the current piece goes, or NULL if it is left out */
} TokenSample;

/* Keeps at most `limit` tokens, which must be a multiple of SAMPLE_PIECES. */
TokenSample sample_create(size_t limit);

/* Call it after the last write. If tokens were left out, it ends each piece with EOS, so that no pair spans two. */
void sample_finish(TokenSample *sample);
void sample_destroy(TokenSample *sample);
