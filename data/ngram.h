/* The held-out losses of n-gram models, which are the baseline that a trained model must beat. */
#pragma once

#include "data/store/token_file.h"

/* Mean cross-entropy in nats per token. */
typedef struct {
    double unigram, bigram, trigram;
} NgramLosses;

/* Counts in `train` and scores `valid`, with an absolute discount of 0.75, interpolated down to a uniform choice. Of
 * a file with more than NGRAM_TOKENS_MAX tokens, it uses an evenly spread sample of that size. */
enum { NGRAM_TOKENS_MAX = 1 << 24 };
bool ngram_losses(const TokenFile *train, const TokenFile *valid, NgramLosses *losses, Error *error);

/* Returns the bigram loss from samples of a million tokens, which takes little time and memory; or NaN on failure. */
double quick_bigram_loss(const TokenFile *train, const TokenFile *valid);
