/* Text from a model, a token at a time. */
#pragma once

#include "tokenizer/tokenizer.h"
#include "tokenizer/stream/token_list.h"
#include "trainer/engine/engine.h"
#include "trainer/infer/sampler.h"

/* Is given the prompt and then each new token, as tokenizer/detokenizer.h spells them. Returning false ends the
 * generation. */
typedef struct Listener Listener;
struct Listener {
    bool (*hear)(Listener *self, const char *text, Error *error);
};

typedef struct {
    Engine *engine;
    const ModelSpec *model;
    const Tokenizer *tokenizer; /* within the model's vocabulary */
    const char *prompt;   /* "" starts a document */
    int64_t tokens;       /* stop after this many, */
    int64_t documents;    /* or at this many EOS, of which the last is not spelled */
    Sampling sampling;
    Listener *listener; /* optional */
} GenerationRequest;

typedef struct {
    TokenList prompt, drawn;
    int64_t documents; /* that have ended */
    char *text;        /* all that the listener heard */
    size_t text_size;
} Generation;

/* Destroy the generation after a failure too. */
bool generate(Generation *generation, const GenerationRequest *request, Error *error);
void generation_destroy(Generation *generation);
