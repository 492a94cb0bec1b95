/* Settings in `numerics` that cannot change anything, which a user should hear of. */
#pragma once

#include "base/reporter.h"
#include "trainer/checkpoint/saved_model.h"

/* Warns of each such setting in `asked`. If there are any, `result` gets them as "idle_numerics": {"KEY": "why", ...}.
 * A model that is only evaluated has MODEL_WEIGHTS. */
void report_idle_numerics(const Numerics *asked, const Config *config, ModelParts parts, Reporter *reporter,
                          cJSON *result);
