/* One block of back-end memory, handed out in pieces. Lay everything out twice. The first time `base` is NULL, so every
 * piece is NULL and `used` measures the block. The second time `base` is a zeroed block of that size. */
#pragma once

#include "kernels/ops.h"

typedef struct {
    char *base;
    size_t used; /* SIZE_MAX once a request is too large to address */
} Arena;

/* Each returns the next piece, aligned to 64 bytes. A tensor's rows are padded. */
void *arena_take(Arena *arena, size_t count, size_t size);
Tensor arena_tensor(Arena *arena, size_t rows, size_t cols);
Int8Rows arena_int8_rows(Arena *arena, size_t rows, int cols);
Int8Columns arena_int8_columns(Arena *arena, size_t rows, int cols, RowBlocks blocks);

static inline real_t *arena_reals(Arena *arena, size_t count)
{
    return arena_take(arena, count, sizeof(real_t));
}

/* Sets each value of a table to entry(context, row, col), rounded to real_t. Does nothing while measuring. */
typedef double TableEntry(const void *context, int row, int col);
void tensor_fill(const Ops *ops, Tensor table, TableEntry *entry, const void *context);
