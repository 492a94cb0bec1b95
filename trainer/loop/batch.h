/* The training windows of a step: batch × (context + 1) tokens. */
#pragma once

#include "trainer/config/config.h"

/* Room for them, which the caller frees. Refuses a file that is shorter than one window. */
Token *allocate_windows(const Config *config, const TokenFile *tokens, Error *error);

/* Each window takes one step of the random stream. */
bool draw_windows(const Config *config, const TokenFile *tokens, uint64_t *stream, Token *windows, Error *error);
