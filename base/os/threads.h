/* Sets the number of OpenMP threads. No result depends on it, and more threads than CPUs only slow each other down, so
 * it is capped at the CPUs unless HSLM_OVERSUBSCRIBE is 1. omp_get_max_threads() gives the capped number. */
#pragma once

#include "base/error.h"

enum { THREADS_MAX = 1024 }; /* in one process */

void threads_use(int asked, int cpus); /* both are at least 1, and `asked` is at most THREADS_MAX */
int threads_asked(void);               /* the number before the cap, within OMP_THREAD_LIMIT */
bool threads_set_by_environment(void); /* whether OMP_NUM_THREADS is set */

/* Starts the threads, if they are not yet running, and resets the floating-point modes of each. Call it once a back
 * end's libraries are loaded. If OpenMP cannot create a thread, it ends the process while threads_are_starting(). */
bool threads_start(Error *error);
bool threads_are_starting(void);
