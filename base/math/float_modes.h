/* The CPU's floating-point modes, which each thread has for itself. A library may change them as it loads: one that was
 * linked with -ffast-math makes the CPU flush subnormal numbers to 0. */
#pragma once

#include <stdbool.h>

/* Makes the calling thread round to nearest, keep subnormals and trap nothing. Threads that it starts later inherit
 * that. */
void float_modes_reset(void);

/* Returns whether the calling thread's arithmetic does round to nearest and keep subnormals. */
bool float_modes_are_standard(void);
