/* Token healing: lets a model choose the tokens at the end of a prompt.
 *
 * In running text, "She was very happy" may have the token "very h". The prompt "She was very" cannot end with it, and
 * ends with tokens after which the model has seldom seen a space. So we back up. Each way to spell the prompt's end is
 * the usual tokens up to some byte, and then one token that covers the rest and may go further. One way is drawn, by
 * the probability that the model gives to all its tokens. */
#pragma once

#include "tokenizer/tokenizer.h"
#include "trainer/infer/predictor.h"
#include "trainer/infer/sampler.h"

/* The token that was drawn to finish a prompt. */
typedef struct {
    Token token;
    size_t covered; /* how many of its bytes are the prompt's; 0 if the prompt keeps its tokens, and there is none */
} HealingToken;

/* If it draws such a token, `prompt` becomes the tokens before it. The predictor's window is left undefined. */
bool heal_prompt(TokenList *prompt, HealingToken *last, const Tokenizer *tokenizer, Predictor *predictor,
                 Sampler *sampler, Error *error);
