/* Each rank opens the run for itself, so they check that it is the same run. All of the engine's ranks call these
 * together, and all get the same result. */
#pragma once

#include "trainer/checkpoint/state.h"

/* Refuses the first thing in which a rank differs from rank 0. `folder` is NULL for a default one. */
bool ranks_check_same_run(const State *state, Engine *engine, const char *folder, Error *error);

/* Fails if the weights have drifted apart, as they can where a library picks its kernels by the machine. */
bool ranks_check_same_weights(Engine *engine, Error *error);
