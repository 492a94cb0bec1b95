/* Each rank opens the run for itself, and they must all have opened the same one. All call these together. */
#pragma once

#include "trainer/loop/run.h"

/* Refuses, on all ranks, the first thing in which one differs from rank 0. */
bool run_check_ranks_alike(const Run *run, Error *error);

/* Fails if the weights have drifted apart, as they can where a library picks its kernels by the machine. */
bool run_check_ranks_still_alike(const Run *run, Error *error);
