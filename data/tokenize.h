/* Learns a tokenizer from a source, and encodes a source into token files. `split` may be NULL, and then the whole
 * source is the training part. */
#pragma once

#include "data/split.h"
#include "tokenizer/tokenizer.h"

/* Learns from the training part, or from an evenly spread sample of a long one. Returns NULL on failure. */
Tokenizer *tokenize_learn(Source *source, Split *split, size_t vocab, Error *error);

/* Writes a token file for each part whose path is not NULL. If the source is a token file, its ids are copied. */
bool tokenize_encode(Source *source, Split *split, const Tokenizer *tokenizer, const char *const paths[PARTS],
                     Error *error);
