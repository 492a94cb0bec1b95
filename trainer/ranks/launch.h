/* Finds out whether a launcher, such as mpirun, started this process as one of several ranks, and joins them. */
#pragma once

#include "trainer/ranks/ranks.h"

/* Returns the number of ranks that the launcher's variables give; 1 with no launcher, or with HSLM_ALONE. */
long ranks_launched(void);

/* Loads and starts MPI if there are several ranks. Otherwise it succeeds with *ranks NULL. */
bool ranks_join(Ranks **ranks, Error *error);

/* Shuts MPI down, and frees `ranks`. */
void ranks_leave(Ranks *ranks);

/* Returns how many CPUs this rank may use, at least 1, when ranks share CPUs. All ranks call it together. */
int ranks_cpu_share(const Ranks *ranks);
