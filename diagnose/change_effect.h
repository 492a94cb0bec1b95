/* What a change does to a model whose weights are fixed, for `hslm eval --change`. */
#pragma once

#include "trainer/infer/scoring.h"

/* Adds "change" to `result`: the second model's losses, and its distance from the first on the same windows. */
bool add_change_effect(cJSON *result, const Scoring *before, const Scoring *after, Reporter *reporter, Error *error);
