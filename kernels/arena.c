#include "kernels/arena.h"

#include <limits.h>

#include "base/memory.h"

void *arena_take(Arena *arena, size_t count, size_t size)
{
    size_t start = arena->used, bytes, end;
    if (__builtin_mul_overflow(count, size, &bytes) || __builtin_add_overflow(start, bytes, &end) ||
        end > SIZE_MAX / 2) {
        arena->used = SIZE_MAX;
        return NULL;
    }
    arena->used = (end + 63) / 64 * 64;
    return arena->base ? arena->base + start : NULL;
}

Tensor arena_tensor(Arena *arena, size_t rows, size_t cols)
{
    if (rows > INT_MAX / 2 || cols > INT_MAX / 2) {
        arena->used = SIZE_MAX;
        return (Tensor){0};
    }
    size_t stride = padded_stride(cols);
    return (Tensor){arena_reals(arena, rows * stride), (int)rows, (int)cols, (ptrdiff_t)stride};
}

static Int8Tensor arena_int8(Arena *arena, size_t rows, int cols)
{
    ptrdiff_t stride = int8_stride(cols);
    return (Int8Tensor){arena_take(arena, rows * (size_t)stride + INT8_LINE, 1), (int)rows, cols, stride};
}

Int8Rows arena_int8_rows(Arena *arena, size_t rows, int cols)
{
    Int8Rows t = {arena_int8(arena, rows, cols)};
    t.scales = arena_reals(arena, rows);
    t.sums = arena_take(arena, rows, sizeof *t.sums);
    return t;
}

Int8Columns arena_int8_columns(Arena *arena, size_t rows, int cols, RowBlocks blocks)
{
    Int8Columns t = {arena_int8(arena, rows, cols), blocks};
    t.scales = arena_tensor(arena, (size_t)block_count(blocks, (int)rows), (size_t)cols);
    return t;
}

void tensor_fill(const Ops *ops, Tensor table, TableEntry *entry, const void *context)
{
    if (!table.data)
        return;
    AUTO_FREE real_t *values = allocate((size_t)table.cols, sizeof *values);
    for (int row = 0; row < table.rows; row++) {
        for (int col = 0; col < table.cols; col++)
            values[col] = (real_t)entry(context, row, col);
        ops->upload(ops, tensor_row(table, row), values, (size_t)table.cols * sizeof *values);
    }
}
