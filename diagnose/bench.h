/* Times a config's training step and compares it with the machine's FMA peak. It writes no run folder. */
#pragma once

#include "trainer/config/config.h"

/* Returns the result of `hslm bench`, from `steps` timed steps, or NULL. The caller deletes it. */
cJSON *bench_run(const Config *config, int steps, Reporter *reporter, Error *error);
