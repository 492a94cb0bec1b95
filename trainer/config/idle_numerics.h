/* Settings in `numerics` that have no effect on a model, though the user expects one. */
#pragma once

#include "base/reporter.h"
#include "trainer/config/engine_for.h"

/* Warns of each such setting in `asked`. If there are any, `result` gets them as "idle_numerics": {"KEY": "why", ...}.
 * A model that is only evaluated has MODEL_WEIGHTS. */
void report_idle_numerics(const Numerics *asked, const Config *config, ModelParts parts, Reporter *reporter,
                          cJSON *result);
