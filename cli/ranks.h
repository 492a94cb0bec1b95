/* Runs a command as one of the ranks that a launcher such as mpirun has started, or alone. */
#pragma once

#include "cli/flags.h"
#include "trainer/ranks/ranks.h"

/* Returns an exit status, as a Command's `run` does. Only rank 0 may print. */
typedef int WorkOnRanks(const Ranks *, const Arguments *, Error *);

/* Every rank returns rank 0's status, and only rank 0's error is printed. */
int run_on_ranks(WorkOnRanks *work, const Arguments *arguments, Error *error);
