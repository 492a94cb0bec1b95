/* The logits that follow a growing text. Only new positions are computed, since the engine keeps the keys and values of
 * the others; nothing else may run on it meanwhile. */
#pragma once

#include "trainer/engine/engine.h"

typedef struct {
    Engine *engine; /* borrowed */
    int context, vocab;
    Token *window;
    int length, cached; /* the engine knows the first `cached` of the window's tokens */
    double *rows;
} Predictor;

/* Starts with the end of the prompt: as much as fits the context. count is at least 1. */
Predictor predictor_create(Engine *engine, const ModelSpec *model, const Token *prompt, size_t count);
void predictor_destroy(Predictor *predictor);

/* When the window is full, it starts again from the last half: ⌈context / 2⌉ tokens, ending with this one. */
void predictor_add(Predictor *predictor, Token token);

/* Call it once after the start and after each token. vocab finite values, valid until the next call, or else NULL. */
const double *predictor_logits(Predictor *predictor, Error *error);
