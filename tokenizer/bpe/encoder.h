/* BPE encoding: the result of applying each merge in turn, left to right, without overlap. */
#pragma once

#include "tokenizer/bpe/merges.h"
#include "tokenizer/stream/sink.h"

/* A sink that encodes a stream of any length on OpenMP's threads, in bounded memory. */
typedef struct Encoder Encoder;

Encoder *encoder_create(const Merges *merges, Sink *next); /* borrows both */
Sink *encoder_sink(Encoder *encoder);
bool encoder_finish(Encoder *encoder, Error *error); /* writes what it held back */
void encoder_destroy(Encoder *encoder);              /* also takes NULL */
