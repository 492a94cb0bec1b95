/* Makes the libraries end as hslm does when memory or threads run out: with a message and status 1, and with no partial
 * file left. Left alone, cJSON drops values, GCC's OpenMP calls exit(), and LLVM's calls abort(). */
#pragma once

void exhaustion_watch(void);

/* Call this before main() returns, since any exit until then is taken to be a library's. */
void exhaustion_unwatch(void);
