/* Computes the next token's logits as a text grows. The engine caches the keys and values of earlier positions, so only
 * new positions are computed. Nothing else may run on the engine while a predictor uses it. */
#pragma once

#include "trainer/engine/engine.h"

typedef struct {
    Engine *engine; /* borrowed */
    int context, vocab;
    Token *window;  /* [context]: the end of the text, which is all that the model sees */
    int length;     /* the tokens in the window */
    int cached;     /* how many of those have their keys and values in the engine */
    double *logits; /* [a few positions][vocab] */
} Predictor;

Predictor predictor_create(Engine *engine, const ModelSpec *model);
void predictor_destroy(Predictor *predictor);

/* Fills the window with the end of a text, as much as fits. `count` is at least 1. Tokens that the window already
 * starts with keep their keys and values. */
void predictor_set(Predictor *predictor, const Token *text, size_t count);

/* Appends a token. If the window is full, it restarts with the last ⌈context / 2⌉ tokens, this one included. */
void predictor_add(Predictor *predictor, Token token);

/* Returns the next token's `vocab` logits, which are valid until the next call. Returns NULL if the engine fails or a
 * logit is not finite. Call it once after each predictor_set or predictor_add. */
const double *predictor_logits(Predictor *predictor, Error *error);
