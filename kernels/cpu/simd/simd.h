/* The vector ops: one source for every width, with exactly the bits of the plain ops. Lanes and threads hold
 * independent outputs or the fixed chains of a lane sum, so neither can change a result. */
#pragma once

#include "base/math/vec.h"
#include "kernels/cpu/shares.h"
#include "kernels/formulas.h"
#include "kernels/plain/scratch.h"

/* Each overrides one file's entries. */
void install_attention(Ops *ops);
void install_loss(Ops *ops);
void install_norm(Ops *ops);
void install_matmuls(Ops *ops);
void install_quantizer(Ops *ops);
void install_rotation(Ops *ops);
void install_swiglu(Ops *ops);
void install_update(Ops *ops);
void install_vsa(Ops *ops);

/* Ops on fewer values than this take less time than waking the other threads. */
enum { WORTH_THREADS = 8192 };

/* Into how many parts to cut each of `tasks` tasks of `rows` rows, when there are threads to spare. */
static inline int parts_per_task(const Ops *ops, int tasks, int rows)
{
    enum { FEWEST_ROWS = 12 };
    return max_int(1, min_int(ops->threads / tasks, rows / FEWEST_ROWS));
}

/* Part `part` of `rows` causal rows, whose work grows with their number, cut so that the parts weigh the same. */
static inline Range causal_part(int rows, int part, int parts)
{
    return (Range){(int)(rows * sqrt(part / (double)parts)), (int)(rows * sqrt((part + 1) / (double)parts))};
}

/* The size of the fewest near-equal parts, each of at most `most`, that make up `count`. */
static inline int even_part(int count, int most)
{
    return divide_up(count, divide_up(count, most));
}

enum { SUM_VECTORS = SUM_LANES / LANES };

typedef struct {
    Vec part[SUM_VECTORS];
} VecLaneSum;

/* Adds the next LANES terms. The parts rotate, so that no index varies; folding is the same under any rotation. */
INLINE void lane_add(VecLaneSum *sum, Vec a, Vec b)
{
    Vec next = vec_fma(a, b, sum->part[0]);
    unrolled_for (int i = 1; i < SUM_VECTORS; i++)
        sum->part[i - 1] = sum->part[i];
    sum->part[SUM_VECTORS - 1] = next;
}

/* Lane i of the result is lane i ^ distance. */
INLINE Vec vec_partners(Vec v, int distance)
{
    return vec_pick(v, v, vec_lane_numbers() ^ distance);
}

INLINE real_t lane_total(VecLaneSum sum)
{
    unrolled_for (int level = 1; level <= __builtin_ctz(SUM_VECTORS); level++)
        unrolled_for (int i = 0; i < SUM_VECTORS >> level; i++)
            sum.part[i] += sum.part[i + (SUM_VECTORS >> level)];
    Vec v = sum.part[0];
    unrolled_for (int level = 1; level <= __builtin_ctz(LANES); level++)
        v += vec_partners(v, LANES >> level);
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
        lane_add(&sum, vec_load(x + i, count - i), vec_all(1));
    return lane_total(sum);
}

/* Flat arrays are shared out in chunks. A long sum leaves each chunk's lane sum in scratch, and ends with lane_sum. */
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
