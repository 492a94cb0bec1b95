/* The clock for measuring durations. */
#pragma once

#include <time.h>

/* Returns seconds on a monotonic clock, so only differences are meaningful. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
