/* Measures how far apart two runs' outputs of one op are. */
#pragma once

#include "trainer/trace/trace.h"

typedef struct {
    bool other_shapes;  /* the outputs differ in shape, so their values cannot be compared */
    const char *output; /* the first output that differs, such as "y"; if NULL, nothing below is set */
    ValueType types[2];
    size_t count, differing; /* of the values */

    /* Absolute figures, since a tiny difference near 0 is many ULPs. `largest_value` is of the first run. */
    double largest_difference, largest_value;

    /* The largest distance in units in the last place of `ulp_type`, the narrower type, after rounding both values to
     * it. It is NaN for trits, and infinite where only one value is a NaN. */
    double ulps;
    ValueType ulp_type;
} ValueGap;

/* Both ops must have their values kept (Trace.keep). */
ValueGap value_gap(const TracedOp *a, const TracedOp *b);
