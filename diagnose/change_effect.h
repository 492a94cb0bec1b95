/* What a change does to a model whose weights are fixed, for `hslm eval --change`. */
#pragma once

#include "trainer/infer/scoring.h"

/* Adds "change" to `result`: the losses of `after`, and how far its predictions are from those of `before`. Refuses
 * two scorings whose text or windows differ. */
bool add_change_effect(cJSON *result, const Scoring *before, const Scoring *after, Reporter *reporter, Error *error);
