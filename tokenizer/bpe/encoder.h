/* BPE encoding of a stream. The result is that of applying each merge in turn, left to right, without overlap.
 * tokenizer.h describes these functions, as tokenizer_encoder_*. */
#pragma once

#include "tokenizer/bpe/merges.h"
#include "tokenizer/stream/sink.h"

Sink *encoder_create(const Merges *merges, Sink *next);
bool encoder_finish(Sink *sink, Error *error);
void encoder_destroy(Sink *sink);
