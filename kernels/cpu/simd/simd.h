/* The ops in vector code. The one source is built for each vector width, and gives exactly the bits of kernels/plain:
 * lanes and threads take independent outputs, or the fixed chains of a lane sum, so neither reorders a sum.
 *
 * kernels/plain gives each op's shapes and formula. matmul.h is the place to start on the matmul kernels. */
#pragma once

#include "base/math/vec.h"
#include "kernels/cpu/shares.h"
#include "kernels/formulas.h"
#include "kernels/plain/scratch.h"

/* Each overrides the entries that its file implements, and reserves the scratch that they need. */
void install_attention(Ops *ops);
void install_loss(Ops *ops);
void install_norm(Ops *ops);
void install_matmuls(Ops *ops);
void install_quantizer(Ops *ops);
void install_rotation(Ops *ops);
void install_swiglu(Ops *ops);
void install_update(Ops *ops);
void install_vsa(Ops *ops);

/* An op on no more values than this runs on one thread, since waking the others would take longer. */
enum { WORTH_THREADS = 8192 };

/* Returns how many parts to cut each task of `rows` rows into. That is 1 unless threads would otherwise be idle. */
static inline int parts_per_task(const Ops *ops, int tasks, int rows)
{
    enum { FEWEST_ROWS = 12 };
    return max_int(1, min_int(ops->threads / tasks, rows / FEWEST_ROWS));
}

/* Returns the rows of one part. Under a causal mask the work of row r is proportional to r, so cuts at square roots
 * give the parts equal work. */
static inline Range causal_part(int rows, int part, int parts)
{
    return (Range){(int)(rows * sqrt(part / (double)parts)), (int)(rows * sqrt((part + 1) / (double)parts))};
}

/* Returns a block size of at most `most` that covers `count` in the fewest blocks, as evenly as it can. For example,
 * (130, 64) gives 44, and so blocks of 44, 44 and 42 in place of 64, 64 and 2. */
static inline int balanced_block(int count, int most)
{
    return divide_up(count, divide_up(count, most));
}
