/* How many threads work. More than there are CPUs only slow each other down, and no result depends on their number, so
 * the rest are not started unless HSLM_OVERSUBSCRIBE is 1. OpenMP's own count is that of the working ones. */
#pragma once

#include <stdbool.h>

enum { THREADS_MAX = 1024 }; /* of one process */

void threads_use(int asked, int cpus); /* both at least 1; `asked` at most THREADS_MAX */
int threads_asked(void);
bool threads_set_by_environment(void);
void threads_allow_oversubscribing(void); /* in programs that this one starts */
