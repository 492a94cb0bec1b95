/* The engine that a config describes. */
#pragma once

#include "trainer/config/config.h"

/* With its weights alone, a model cannot train. Each value is the number of tensor groups that it has. */
typedef enum { MODEL_WEIGHTS = 1, MODEL_WITH_OPTIMIZER = TENSOR_GROUPS } ModelParts;

/* These refuse a shape that does not fit in the memory available. `ranks` may be NULL. */
Engine *engine_for(const Config *config, ModelParts parts, Error *error);
Engine *engine_on_ranks(const Config *config, const Ranks *ranks, Error *error); /* with the optimizer */
