/* How far apart two runs' outputs of one op are. */
#pragma once

#include "trainer/trace/trace.h"

typedef struct {
    bool other_shapes;  /* so the values cannot be laid side by side */
    const char *output; /* the first that differs, such as "y"; with NULL, nothing below is set */
    ValueType types[2];
    size_t count, differing;
    double largest_difference, largest_value; /* a value near 0 can be many ULPs off by a tiny difference */

    /* The largest distance, in values of the narrower type, after rounding to that type. It is NaN for trits, and
     * infinite where only one is a NaN. */
    double ulps;
    ValueType ulp_type;
} ValueGap;

ValueGap value_gap(const TracedOp *a, const TracedOp *b); /* both with their values kept */
