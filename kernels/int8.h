/* The operands of int8 matmuls, and the arithmetic of rounding to int8, which every back end shares.
 *
 * A value is a whole number from -127 to 127 times a scale. The values of one sum share their scale, so the sum is of
 * integers alone: it is exact, and the same in any order. docs/int8.md has the whole scheme. */
#pragma once

#include "kernels/formats.h"
#include "kernels/tensor.h"

enum { INT8_TOP = 127 };

/* Rows of int8 are padded with zeros to whole lines of this many bytes. A kernel may read one line past the last. */
enum { INT8_LINE = 64 };

typedef struct {
    int8_t *data; /* NULL where an optional tensor is left out */
    int rows, cols;
    ptrdiff_t stride;
} Int8Tensor;

/* A tensor with a scale for each row, for sums that run along the rows. */
typedef struct {
    Int8Tensor values;
    real_t *scales; /* [rows] */
    int32_t *sums;  /* [rows]: of the values. Some instructions need an offset on the other operand, which these undo */
} Int8Rows;

/* Cuts rows into groups of `group` rows, and each group into blocks of `size`. The last of each may be short. */
typedef struct {
    int group, size;
} RowBlocks;

/* A tensor with a scale for each column of each block, for sums that run down the columns. */
typedef struct {
    Int8Tensor values;
    RowBlocks blocks;
    Tensor scales; /* [blocks, cols] */
} Int8Columns;

/* The most tokens in one integer sum of a weight gradient. The usual micro-batch is then a block for each of two
 * threads. */
enum { INT8_BLOCK_TOKENS = 192 };

/* A weight gradient's blocks: as many whole windows as fit, or even pieces of a window that is longer. A micro-batch is
 * whole groups, so its size does not move them. */
HOST_DEVICE static inline RowBlocks token_blocks(int context)
{
    int group = max_int(1, INT8_BLOCK_TOKENS / context) * context;
    RowBlocks blocks = {group, divide_up(group, divide_up(group, INT8_BLOCK_TOKENS))};
    return blocks;
}

HOST_DEVICE static inline int block_count(RowBlocks blocks, int rows)
{
    return rows / blocks.group * divide_up(blocks.group, blocks.size) + divide_up(rows % blocks.group, blocks.size);
}

/* Returns a block's first row. The block after the last starts at `rows`. */
HOST_DEVICE static inline int block_start(RowBlocks blocks, int rows, int block)
{
    int per_group = divide_up(blocks.group, blocks.size);
    return min_int(rows, block / per_group * blocks.group + block % per_group * blocks.size);
}

HOST_DEVICE static inline int8_t *int8_row(Int8Tensor t, int row)
{
    return t.data + row * t.stride;
}

HOST_DEVICE static inline Int8Tensor int8_rows(Int8Tensor t, int first, int count)
{
    Int8Tensor part = {int8_row(t, first), count, t.cols, t.stride};
    return part;
}

HOST_DEVICE static inline Int8Tensor int8_cols(Int8Tensor t, int first, int count)
{
    Int8Tensor part = {t.data + first, t.rows, count, t.stride};
    return part;
}

/* An odd number of lines, for the reason that padded_stride gives. */
HOST_DEVICE static inline ptrdiff_t int8_stride(int cols)
{
    return round_up(cols, INT8_LINE) | INT8_LINE;
}

/* A value x is stored as the whole number nearest to x · inverse, and stands for that times `scale`. */
typedef struct {
    float scale, inverse;
} Int8Scale;

/* Some values' peak is their largest magnitude, or NaN if any is: start from 0, and take in each value. */
HOST_DEVICE static inline float int8_peak_with(float peak, float x)
{
    return isnan(x) || fabsf(x) > peak ? fabsf(x) : peak;
}

/* An inverse of 0 stores every value as 0. A peak that is not finite lives on in the scale, and so reaches every result
 * that these values enter. */
HOST_DEVICE static inline Int8Scale int8_scale(float peak)
{
    Int8Scale usual = {peak / INT8_TOP, INT8_TOP / peak}, zero = {0, 0}, not_finite = {NAN, 0};
    if (!isfinite(peak))
        return not_finite;
    return peak < 0x1p-110f ? zero : usual;
}

/* What stochastic rounding adds to x · inverse: uniform, and strictly between -1/2 and 1/2, so that 0 stays 0. */
HOST_DEVICE static inline float int8_noise(uint64_t key, int col)
{
    return (float)((int32_t)(chance_bits(key, col) >> 8 | 1) - (1 << 23)) * 0x1p-24f;
}
