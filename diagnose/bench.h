/* Times a config's training step beside the machine's FMA peak. It writes no run folder. */
#pragma once

#include "trainer/config/config.h"

/* The figures of `hslm bench`, from `steps` timed steps. The caller deletes them. */
cJSON *bench_run(const Config *config, int steps, Reporter *reporter, Error *error);
