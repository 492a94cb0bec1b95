/* The engine that a config describes. */
#pragma once

#include "trainer/config/config.h"

typedef enum { MODEL_WEIGHTS, MODEL_WITH_OPTIMIZER } ModelParts; /* with its weights alone, a model cannot train */

/* These refuse a shape that does not fit in the memory available. `ranks` may be NULL. */
Engine *engine_for(const Config *config, ModelParts parts, Error *error);
Engine *engine_on_ranks(const Config *config, const Ranks *ranks, Error *error); /* with the optimizer */
