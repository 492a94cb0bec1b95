/* The lane sums and long sums of kernels/plain/sums.h, in vectors and in the same order. */
#pragma once

#include "kernels/cpu/simd/simd.h"

enum { SUM_VECTORS = SUM_LANES / LANES };

/* The SUM_LANES chains of a lane sum, one to a vector lane. */
typedef struct {
    Vec part[SUM_VECTORS];
} VecLaneSum;

/* Adds the next LANES terms, a · b. The parts are rotated, not indexed, so that they can stay in registers. lane_total
 * gives the same result under any rotation. */
INLINE void lane_add(VecLaneSum *sum, Vec a, Vec b)
{
    Vec next = vec_fma(a, b, sum->part[0]);
    unrolled_for (int i = 1; i < SUM_VECTORS; i++)
        sum->part[i - 1] = sum->part[i];
    sum->part[SUM_VECTORS - 1] = next;
}

/* Folds the upper half of the chains onto the lower until one is left: first across vectors, then within one. */
INLINE real_t lane_total(VecLaneSum sum)
{
    unrolled_for (int level = 1; level <= __builtin_ctz(SUM_VECTORS); level++)
        unrolled_for (int i = 0; i < SUM_VECTORS >> level; i++)
            sum.part[i] += sum.part[i + (SUM_VECTORS >> level)];
    Vec v = sum.part[0];
    unrolled_for (int level = 1; level <= __builtin_ctz(LANES); level++)
        v += vec_butterfly(v, LANES >> level);
    return v[0];
}

INLINE real_t lane_dot(const real_t *a, const real_t *b, int count)
{
    VecLaneSum sum = {0};
    for (int i = 0; i < count; i += LANES)
        lane_add(&sum, vec_load(a + i, count - i), vec_load(b + i, count - i));
    return lane_total(sum);
}

INLINE real_t lane_sum(const real_t *x, int count)
{
    VecLaneSum sum = {0};
    for (int i = 0; i < count; i += LANES)
        lane_add(&sum, vec_load(x + i, count - i), vec_splat(1));
    return lane_total(sum);
}

/* A task on a flat array is a chunk of SUM_CHUNK values. For a long sum, each chunk's lane sum goes to the scratch of
 * the op's caller, which then takes the lane_sum of those. */
static inline int chunk_count(size_t count)
{
    return (int)((count + SUM_CHUNK - 1) / SUM_CHUNK);
}

static inline size_t chunk_start(int chunk)
{
    return (size_t)chunk * SUM_CHUNK;
}

static inline int chunk_size(size_t count, int chunk)
{
    return count - chunk_start(chunk) < SUM_CHUNK ? (int)(count - chunk_start(chunk)) : SUM_CHUNK;
}
