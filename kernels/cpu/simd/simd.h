/* The ops in vector code. The one source is built for each vector width, and gives exactly the bits of kernels/plain:
 * lanes and threads take independent outputs, or the fixed chains of a lane sum, so neither reorders a sum.
 *
 * kernels/plain gives each op's shapes and formula. matmul.h is the place to start on the matmul kernels. */
#pragma once

#include "base/math/vec.h"
#include "kernels/formulas.h"
#include "kernels/plain/tasks.h"

/* Each overrides the entries that its file implements, and reserves the scratch that they need. */
void install_attention(Ops *ops);
void install_column_sums(Ops *ops);
void install_loss(Ops *ops);
void install_norm(Ops *ops);
void install_matmuls(Ops *ops);
void install_quantizer(Ops *ops);
void install_rotation(Ops *ops);
void install_swiglu(Ops *ops);
void install_update(Ops *ops);
void install_vsa(Ops *ops);

/* Returns how many parts to cut each of `count` windows or heads into, by their rows. Each part repeats some packing,
 * so that is 1 unless the threads would have too few tasks to end together. */
static inline int parts_of_each(const Ops *ops, int count, int rows)
{
    enum { FEWEST_ROWS = 12, TASKS_PER_THREAD = 2 };
    int wanted = ops->threads > 1 ? divide_up(TASKS_PER_THREAD * ops->threads, count) : 1;
    return max_int(1, min_int(wanted, rows / FEWEST_ROWS));
}

static inline Range even_part(int count, int part, int parts)
{
    return (Range){(int)((int64_t)count * part / parts), (int)((int64_t)count * (part + 1) / parts)};
}

static inline Tensor rows_in(Tensor t, Range rows)
{
    return tensor_rows(t, rows.begin, rows.end - rows.begin);
}

static inline Tensor cols_in(Tensor t, Range cols)
{
    return tensor_cols(t, cols.begin, cols.end - cols.begin);
}

/* Returns a block size of at most `most` that covers `count` in the fewest blocks, as evenly as it can. For example,
 * (130, 64) gives 44, and so blocks of 44, 44 and 42 in place of 64, 64 and 2. */
static inline int balanced_block(int count, int most)
{
    return divide_up(count, divide_up(count, most));
}
