#pragma once

#include "base/math/elementary.h"
#include "kernels/cpu/simd/simd.h"

INLINE Vec vec_larger(Vec a, Vec b)
{
    return vec_select(a > b, a, b);
}

/* Lanes past the row's end are -∞: never the largest, and 0 after exp. */
INLINE Vec load_logits(const real_t *x, int left)
{
    Vec v = vec_load(x, left);
    return left < LANES ? vec_select(vec_lane_numbers() < left, v, vec_all((real_t)-INFINITY)) : v;
}

INLINE real_t row_largest(const real_t *x, int count)
{
    Vec largest = vec_all((real_t)-INFINITY);
    for (int i = 0; i < count; i += LANES)
        largest = vec_larger(load_logits(x + i, count - i), largest);
    unrolled_for (int level = 1; level <= __builtin_ctz(LANES); level++)
        largest = vec_larger(vec_partners(largest, LANES >> level), largest);
    return largest[0];
}

/* Overwrites x with exp(x - largest), and zeroes the rest of the last vector as far as `room`. Returns the lane sum. */
INLINE real_t exponentiate(real_t *x, int count, int room, real_t largest)
{
    VecLaneSum sum = {0};
    for (int i = 0; i < count; i += LANES) {
        Vec e = vec_exp(load_logits(x + i, count - i) - largest);
        lane_add(&sum, e, vec_all(1));
        vec_store(x + i, e, room - i);
    }
    return lane_total(sum);
}

INLINE void row_scale(real_t *x, int count, real_t factor)
{
    for (int i = 0; i < count; i += LANES)
        vec_store(x + i, vec_load(x + i, count - i) * factor, count - i);
}
