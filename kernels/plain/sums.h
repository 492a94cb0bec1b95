/* The orders in which ops add, which fix their rounding (docs/numerics.md).
 *
 *     chain      One running sum, term after term.
 *     lane sum   Term i goes to chain i % SUM_LANES, and the chains are then folded in halves. It suits vectors.
 *     long sum   A lane sum of each SUM_CHUNK terms, and then a lane sum of those. It suits threads too.
 *
 * Start a LaneSum or a LongSum as {0}. The fourth order, for ternary weights, is in matmul.c. */
#pragma once

#include "kernels/formulas.h"

typedef struct {
    sum_t lane[SUM_LANES];
} LaneSum;

/* Adds a · b as term number `index`, with one rounding. */
static inline void lane_add(LaneSum *sum, size_t index, sum_t a, sum_t b)
{
    sum->lane[index % SUM_LANES] = sum_fma(a, b, sum->lane[index % SUM_LANES]);
}

static inline sum_t lane_total(LaneSum sum)
{
    for (int half = SUM_LANES / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sum.lane[i] += sum.lane[i + half];
    return sum.lane[0];
}

typedef struct {
    LaneSum chunk, chunks; /* of the current chunk's terms; of the finished chunks' totals */
    size_t terms;
} LongSum;

static inline void long_add(LongSum *sum, sum_t a, sum_t b)
{
    lane_add(&sum->chunk, sum->terms++, a, b);
    if (sum->terms % SUM_CHUNK == 0) {
        lane_add(&sum->chunks, sum->terms / SUM_CHUNK - 1, lane_total(sum->chunk), 1);
        sum->chunk = (LaneSum){0};
    }
}

static inline real_t long_total(LongSum sum)
{
    lane_add(&sum.chunks, sum.terms / SUM_CHUNK, lane_total(sum.chunk), 1);
    return (real_t)lane_total(sum.chunks);
}

/* Returns sum + Σ a[i · a_step] · b[i · b_step], as a chain of FMAs. */
static inline sum_t chain(sum_t sum, const real_t *a, ptrdiff_t a_step, const real_t *b, ptrdiff_t b_step, int count)
{
    for (int i = 0; i < count; i++)
        sum = sum_fma((sum_t)a[i * a_step], (sum_t)b[i * b_step], sum);
    return sum;
}
