/* The two jobs that are done on a source's stream, or on the parts of a split of it. `split` may be NULL, and then the
 * whole source is the training part. */
#pragma once

#include "data/split.h"
#include "tokenizer/tokenizer.h"

/* From the training part, or from an evenly spread sample of it. The caller frees the result. */
Tokenizer *tokenize_learn(Source *source, const Split *split, size_t vocab, Error *error);

/* Writes a token file for each part whose path is not NULL. The ids of a token file are copied as they are. */
bool tokenize_encode(Source *source, const Split *split, const Tokenizer *tokenizer, const char *const paths[PARTS],
                     Error *error);
