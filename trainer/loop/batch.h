/* The windows that one step trains on, as [batch][context + 1] tokens. The last token is only a target. */
#pragma once

#include "trainer/config/config.h"

/* Returns room for a batch, which the caller frees. Refuses a file that is shorter than one window. */
Token *allocate_windows(const Config *config, const TokenFile *tokens, Error *error);

/* Reads windows from random places in the file. Each advances the random stream once. */
bool draw_windows(const Config *config, const TokenFile *tokens, uint64_t *stream, Token *windows, Error *error);
