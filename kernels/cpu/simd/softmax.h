/* The steps of a softmax over one row, which attention and the loss share: row_max, exponentiate, row_scale. */
#pragma once

#include "base/math/elementary.h"
#include "kernels/cpu/simd/sums.h"

INLINE Vec vec_max(Vec a, Vec b)
{
    return vec_select(a > b, a, b);
}

/* Loads with -∞ in the lanes past the row's end, so that they never win the maximum and are 0 after exp. */
INLINE Vec load_logits(const real_t *x, int left)
{
    Vec v = vec_load(x, left);
    return left < LANES ? vec_select(vec_lane_numbers() < left, v, vec_splat((real_t)-INFINITY)) : v;
}

INLINE real_t row_max(const real_t *x, int count)
{
    Vec largest = vec_splat((real_t)-INFINITY);
    for (int i = 0; i < count; i += LANES)
        largest = vec_max(load_logits(x + i, count - i), largest);
    unrolled_for (int level = 1; level <= __builtin_ctz(LANES); level++)
        largest = vec_max(vec_butterfly(largest, LANES >> level), largest);
    return largest[0];
}

/* Overwrites x[0 … count - 1] with exp(x - largest), and returns their lane sum. The rest of the last vector is set to
 * 0, but nothing is written from x[room] on. */
INLINE real_t exponentiate(real_t *x, int count, int room, real_t largest)
{
    VecLaneSum sum = {0};
    for (int i = 0; i < count; i += LANES) {
        Vec e = vec_exp(load_logits(x + i, count - i) - largest);
        lane_add(&sum, e, vec_splat(1));
        vec_store(x + i, e, room - i);
    }
    return lane_total(sum);
}

INLINE void row_scale(real_t *x, int count, real_t factor)
{
    for (int i = 0; i < count; i += LANES)
        vec_store(x + i, vec_load(x + i, count - i) * factor, count - i);
}
