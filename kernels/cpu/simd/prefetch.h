/* Saved activations and gradients come from far caches or other cores, in strips that the hardware does not foresee.
 * So kernels ask for their next operands a little at a time, while they compute. Asking past an end does no harm. */
#pragma once

#include "kernels/cpu/simd/simd.h"

/* A line that another core has read must be taken from it before a write, which is as slow as a miss. */
typedef enum { TO_READ, TO_WRITE } Intent;

INLINE void prefetch(const real_t *base, ptrdiff_t offset, Intent intent)
{
    /* In integers, since C forbids a pointer outside its array. */
    const void *address = (const void *)((uintptr_t)base + (uintptr_t)offset * sizeof *base); // NOLINT(*int-to-ptr)
    if (intent == TO_WRITE)
        __builtin_prefetch(address, 1, 3);
    else
        __builtin_prefetch(address, 0, 2);
}

INLINE void prefetch_block(Tensor t, int row, int rows, int col, int cols, Intent intent)
{
    for (int r = row; r < row + rows; r++)
        for (int c = col; c < col + cols; c += LINE_VALUES)
            prefetch(t.data, r * t.stride + c, intent);
}

/* For ops that go row by row. */
INLINE void prefetch_later_row(Tensor t, int row, Intent intent)
{
    prefetch_block(t, row + 4, 1, 0, t.cols, intent);
}
