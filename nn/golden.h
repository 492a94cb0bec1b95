/* The golden ratio, from which the hslm architecture takes its constants. */
#pragma once

#include "base/math/portable_math.h"

#define PHI 1.618033988749895

/* width^(-1/φ³) */
static inline double golden_scale(double width)
{
    return portable_pow(width, -1 / (PHI * PHI * PHI));
}
