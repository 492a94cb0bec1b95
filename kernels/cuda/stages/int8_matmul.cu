/* The matmuls of `--precision int8`. cuBLAS computes the integer sums, which are exact in any order. All that rounds is
 * done here, as the plain ops do it, so the results have their bits.
 *
 * cuBLAS wants both operands with the summed index running along their rows, and sizes that are multiples of 16. So a
 * product has three steps, all in scratch memory:
 *
 *     PackStage                        copies an operand to that form, with zeros for padding. Rounded rows have it
 *     blas_multiply_int8               sums [count][rows][lines], in int32
 *     ScaleSumsStage, AddBlocksStage   turn the sums into floats, with their scales
 *
 * A weight gradient has a product for each block of tokens, and cuBLAS takes them as a batch. A product that is too
 * large for the scratch memory goes in pieces. */
#include "kernels/cuda/blas.h"
#include "kernels/cuda/stages/tile.cuh"

#if REAL_BITS == 32

static size_t int8_room_size(const Ops *ops, int rows, int depth)
{
    return 0;
}

/* A matrix, and which way its sums run. A line is a row, or a column if `by_columns`. */
struct Int8Operand {
    Int8Tensor values;
    bool by_columns;

    __host__ __device__ int lines() const
    {
        return by_columns ? values.cols : values.rows;
    }

    __host__ __device__ int depth() const
    {
        return by_columns ? values.rows : values.cols;
    }

    Int8Operand some_lines(int first, int count) const
    {
        return {by_columns ? int8_cols(values, first, count) : int8_rows(values, first, count), by_columns};
    }
};

/* Matrix i of `to` gets the part of the depth that `blocks` numbers first_block + i. A block of threads moves one
 * square through shared memory, so that it both reads and writes along rows. */
struct PackStage {
    enum { SIDE = 64 };
    Int8Operand from;
    RowBlocks blocks;
    int first_block;
    Int8Batch to;

    Footprint footprint() const
    {
        Int8Tensor values = from.values;
        return {{matrix_region(values.data, values.rows, values.cols, values.stride, 1)}, {int8_batch_region(to)}};
    }

    __device__ void run(int block) const
    {
        __shared__ int8_t square[SIDE][SIDE + 4]; /* padded, so that a column lies in different banks */
        OutputTile tile = tile_of_block(block, to.lines, to.stride, SIDE);
        int begin = block_start(blocks, from.depth(), first_block + tile.task) + tile.left;
        int end = block_start(blocks, from.depth(), first_block + tile.task + 1);
        parallel_for (i, SIDE * SIDE) {
            int line = from.by_columns ? i % SIDE : i / SIDE, k = from.by_columns ? i / SIDE : i % SIDE;
            int row = from.by_columns ? begin + k : tile.top + line,
                col = from.by_columns ? tile.top + line : begin + k;
            square[line][k] = tile.top + line < from.lines() && begin + k < end ? int8_row(from.values, row)[col] : 0;
        }
        __syncthreads();
        parallel_for (i, SIDE * SIDE) {
            int line = tile.top + i / SIDE, k = tile.left + i % SIDE;
            if (line < to.lines && k < to.stride)
                to.data[((size_t)tile.task * to.lines + line) * to.stride + k] = square[i / SIDE][i % SIDE];
        }
    }
};

static int blas_size(int size)
{
    return round_up(size, INT8_BLAS_MULTIPLE);
}

static Int8Batch pack(const Ops *ops, Int8Operand from, RowBlocks blocks, int first_block, int count)
{
    Int8Batch to = {nullptr, count, blas_size(from.lines()), blas_size(min_int(blocks.size, from.depth()))};
    to.data = take_scratch<int8_t>(ops, int8_batch_region(to).size);
    submit(ops, block_per_tile(count, to.lines, to.stride, PackStage::SIDE), PackStage{from, blocks, first_block, to});
    return to;
}

/* Returns how many of `lines` lines fit in scratch memory, with padding. */
static int lines_that_fit(const Ops *ops, int lines, size_t line_bytes)
{
    return INT8_BLAS_MULTIPLE *
           scratch_fits(ops, divide_up(lines, INT8_BLAS_MULTIPLE), INT8_BLAS_MULTIPLE * line_bytes);
}

struct ScaleSumsStage {
    const int32_t *sums;
    int stride;
    const float *row_scales, *column_scales; /* the second is NULL for trits */
    Weights weights;
    Tensor y;
    Epilogue epilogue;

    Footprint footprint() const
    {
        return {{array_region(sums, (size_t)y.rows * stride), by_rows(row_scales, y.rows),
                 array_region(column_scales, y.cols), array_region(weights.summary),
                 array_region(epilogue.bias, y.cols), by_rows(epilogue.gate), by_rows(epilogue.add)},
                {by_rows(y)}};
    }

    __device__ void run(int row) const
    {
        float scale = row_scales[row] * weights_factor(&weights);
        parallel_for (col, y.cols) {
            float value = (float)sums[(size_t)row * stride + col] * scale * (column_scales ? column_scales[col] : 1);
            tensor_row(y, row)[col] = epilogue_apply(value, &epilogue, row, col);
        }
    }
};

static void int8_apply(const Ops *ops, const Weights *weights, bool backward, Int8Rows x, Tensor y, Epilogue epilogue)
{
    Int8Weights w = int8_weights(weights, backward);
    Int8Operand matrix = {w.values, !w.transposed};
    int depth = matrix.depth(), most_cols = lines_that_fit(ops, y.cols, max_int(blas_size(depth), sizeof(int32_t)));
    for (int left = 0; left < y.cols; left += most_cols) {
        int cols = min_int(most_cols, y.cols - left);
        Int8Batch panel = pack(ops, matrix.some_lines(left, cols), {depth, depth}, 0, 1);
        int most_rows = scratch_fits(ops, min_int(y.rows, INT8_BLAS_LINES_MAX), panel.lines * sizeof(int32_t));
        int32_t *sums = take_scratch<int32_t>(ops, (size_t)most_rows * panel.lines);
        for (int top = 0; top < y.rows; top += most_rows) {
            int rows = min_int(most_rows, y.rows - top);
            blas_multiply_int8(device_of(ops), {int8_row(x.values, top), 1, rows, (int)x.values.stride}, panel, sums);
            submit(ops, block_per_row(rows, cols),
                   ScaleSumsStage{sums, panel.lines, x.scales + top, w.scales ? w.scales + left : nullptr, *weights,
                                  tensor_part(y, top, left, rows, cols),
                                  epilogue_part(epilogue, top, left, rows, cols)});
        }
    }
}

static void int8_linear(const Ops *ops, const char *name, const Weights *weights, Int8Rows x, Tensor y,
                        Epilogue epilogue)
{
    int8_apply(ops, weights, false, x, y, epilogue);
}

static void int8_linear_backward(const Ops *ops, const char *name, const Weights *weights, Int8Rows dy, Tensor dx,
                                 Epilogue epilogue)
{
    int8_apply(ops, weights, true, dy, dx, epilogue);
}

struct AddBlocksStage {
    const int32_t *sums; /* [scales.rows][lines][stride] */
    int lines, stride;
    Tensor scales;
    Weights weights;
    Tensor dw;
    bool scales_by_row, first, last;

    Footprint footprint() const
    {
        return {{array_region(sums, (size_t)scales.rows * lines * stride), tensor_region(scales),
                 array_region(weights.summary)},
                {by_rows(dw)}};
    }

    __device__ void run(int row) const
    {
        parallel_for (col, dw.cols) {
            int output = scales_by_row ? row : col;
            float total = first ? 0 : tensor_row(dw, row)[col];
            for (int block = 0; block < scales.rows; block++)
                total = fmaf((float)sums[((size_t)block * lines + row) * stride + col],
                             tensor_row(scales, block)[output], total);
            tensor_row(dw, row)[col] = last ? total * weights_factor(&weights) : total;
        }
    }
};

/* The operands and the scales have only the columns that this piece of dw needs. */
static void add_gradient(const Ops *ops, const Weights *weights, GradientOperands operands, RowBlocks blocks,
                         Tensor scales, Tensor dw, Accumulation accumulation)
{
    size_t rows = blas_size(dw.rows), cols = blas_size(dw.cols), depth = blas_size(blocks.size);
    int most = scratch_fits(ops, scales.rows, (rows > cols ? rows : cols) * depth);
    most = scratch_fits(ops, most, rows * cols * sizeof(int32_t));
    for (int first = 0; first < scales.rows; first += most) {
        int count = min_int(most, scales.rows - first);
        Int8Batch left = pack(ops, {operands.left, true}, blocks, first, count);
        Int8Batch right = pack(ops, {operands.right, true}, blocks, first, count);
        int32_t *sums = take_scratch<int32_t>(ops, count * rows * cols);
        blas_multiply_int8(device_of(ops), left, right, sums);
        submit(ops, block_per_row(dw.rows, dw.cols),
               AddBlocksStage{sums, left.lines, right.lines, tensor_rows(scales, first, count), *weights, dw,
                              operands.scales_by_row, accumulation.first && first == 0,
                              accumulation.last && first + count == scales.rows});
    }
}

static void int8_weight_gradient(const Ops *ops, const char *name, const Weights *weights, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation accumulation)
{
    GradientOperands all = gradient_operands(weights, x, dy);
    int depth = blas_size(dy.blocks.size);
    int most_cols = lines_that_fit(ops, dw.cols, max_int(depth, INT8_BLAS_MULTIPLE * sizeof(int32_t)));
    int most_rows =
        lines_that_fit(ops, min_int(dw.rows, INT8_BLAS_LINES_MAX), max_int(depth, most_cols * (int)sizeof(int32_t)));
    for (int top = 0; top < dw.rows; top += most_rows) {
        for (int left = 0; left < dw.cols; left += most_cols) {
            int rows = min_int(most_rows, dw.rows - top), cols = min_int(most_cols, dw.cols - left);
            Tensor scales = all.scales_by_row ? tensor_cols(dy.scales, top, rows) : tensor_cols(dy.scales, left, cols);
            GradientOperands part = {int8_cols(all.left, top, rows), int8_cols(all.right, left, cols),
                                     all.scales_by_row};
            add_gradient(ops, weights, part, dy.blocks, scales, tensor_part(dw, top, left, rows, cols), accumulation);
        }
    }
}

#endif
