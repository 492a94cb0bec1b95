/* Software prefetching. Saved activations and gradients come from outer caches or other cores, in strips that the
 * hardware does not predict. So kernels prefetch their next operands a little at a time while they compute. A prefetch
 * never faults, so it may run past the end of a tensor. */
#pragma once

#include "kernels/cpu/simd/simd.h"

/* A prefetch takes the place of a load. AVX-512 does the same work in half the loads, and has some to spare. With
 * narrower vectors the busiest loops have none, and prefetching slows them by up to a third. */
enum { HAS_SPARE_LOADS = VEC_BYTES == 64 };

/* Writing to a line that another core has read is as slow as a miss. TO_WRITE takes ownership of the line early. */
typedef enum { TO_READ, TO_WRITE } Intent;

INLINE void prefetch_bytes(const void *base, ptrdiff_t offset, Intent intent)
{
    /* Computed in integers, since C forbids even forming a pointer outside its array. */
    const void *address = (const void *)((uintptr_t)base + (uintptr_t)offset); // NOLINT(*int-to-ptr)
    if (intent == TO_WRITE)
        __builtin_prefetch(address, 1, 3);
    else
        __builtin_prefetch(address, 0, 2);
}

INLINE void prefetch(const real_t *base, ptrdiff_t offset, Intent intent)
{
    prefetch_bytes(base, offset * (ptrdiff_t)sizeof *base, intent);
}

INLINE void prefetch_block(Tensor t, int row, int rows, int col, int cols, Intent intent)
{
    for (int r = row; r < row + rows; r++)
        for (int c = col; c < col + cols; c += LINE_VALUES)
            prefetch(t.data, r * t.stride + c, intent);
}

/* Prefetches a row a little ahead of `row`, for ops that go row by row. */
INLINE void prefetch_later_row(Tensor t, int row, Intent intent)
{
    prefetch_block(t, row + 4, 1, 0, t.cols, intent);
}
