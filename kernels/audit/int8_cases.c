/* The cases of the int8 ops. */
#include <stdlib.h>
#include <string.h>

#include "kernels/audit/cases.h"
#include "kernels/audit/matmul_cases.h"

static Int8Tensor new_int8_output(Trial *trial, int rows, int cols)
{
    ptrdiff_t stride = round_up(cols, INT8_LINE) + draw_below(trial, 2) * INT8_LINE;
    return (Int8Tensor){trial_block(trial, (size_t)rows * (size_t)stride), rows, cols, stride};
}

static void expect_same_int8(Trial *trial, Int8Tensor t)
{
    for (int row = 0; row < t.rows; row++)
        expect_same(trial, int8_row(t, row), (size_t)round_up(t.cols, INT8_LINE), 1);
}

/* Draws one row or column anew, if at all: as zeros, as too small to scale, as all ties, or with a value that is not
 * finite. */
static void draw_special(Trial *trial, real_t *x, ptrdiff_t step, int count)
{
    enum { ZEROS, TINY, TIES, HAS_NAN, HAS_INFINITY, KINDS };
    real_t *host = trial_host(trial, x);
    int kind = draw_below(trial, 4 * KINDS), chosen = draw_below(trial, count);
    for (int i = 0; kind <= TIES && i < count; i++) {
        real_t tie = i == chosen ? INT8_TOP : (real_t)draw_below(trial, 2 * INT8_TOP) - (real_t)(INT8_TOP - 0.5);
        host[i * step] = kind == TIES ? tie : host[i * step] * (real_t)(kind == TINY ? 0x1p-125 : 0);
    }
    if (kind == HAS_NAN || kind == HAS_INFINITY)
        host[chosen * step] = kind == HAS_NAN ? (real_t)NAN : -(real_t)INFINITY;
}

static Dither choose_dither(Trial *trial)
{
    if (!trial_choose(trial, "stochastic", 2))
        return (Dither){0};
    Dither dither = {new_state(trial, false), trial->random};
    dither.first_row = draw_below(trial, 1000);
    return dither;
}

static long double peak_including(long double peak, long double x)
{
    return isfinite(x) && !isnan(peak) ? fmaxl(peak, fabsl(x)) : (long double)NAN;
}

static void expect_scale(Trial *trial, const real_t *scale, long double peak)
{
    expect_near(trial, scale, exactly(peak < 0x1p-110L ? 0 : peak / 127));
}

/* Rounding has one right answer, so the plain op's values are expected. Other tests compare those with NumPy's. */
void round_rows_case(Trial *trial)
{
    Tensor x = new_tensor(trial, forward_rows(trial), trial->shape.width, DRAW_ANY);
    for (int row = 0; row < x.rows; row++)
        draw_special(trial, tensor_row(x, row), 1, x.cols);
    Int8Rows out = {new_int8_output(trial, x.rows, x.cols)};
    out.scales = new_reals(trial, (size_t)x.rows, DRAW_NOTHING);
    out.sums = trial_block(trial, (size_t)x.rows * sizeof *out.sums);
    Dither dither = choose_dither(trial);
    TRIAL_CALL(trial, round_rows, x, dither, out);

    expect_same_int8(trial, out.values);
    expect_same(trial, out.sums, (size_t)x.rows, sizeof *out.sums);
    for (int row = 0; trial->is_reference && row < x.rows; row++) {
        long double peak = 0;
        for (int col = 0; col < x.cols; col++)
            peak = peak_including(peak, given_at(trial, x, row, col).value);
        expect_scale(trial, out.scales + row, peak);
    }
}

/* Those of a model with the trial's context, or ones that cut each window unevenly. */
static RowBlocks choose_blocks(Trial *trial)
{
    int length = trial->shape.length;
    RowBlocks uneven = {length, min_int(INT8_BLOCK_TOKENS, length * 2 / 3 + 1)};
    return trial_choose(trial, "short blocks", 2) && length > 1 ? uneven : token_blocks(length);
}

/* Whether a row is the last of its block. */
static bool ends_block(RowBlocks blocks, int rows, int row)
{
    return row + 1 == rows || (row + 1) % blocks.group % blocks.size == 0;
}

void round_columns_case(Trial *trial)
{
    Tensor x = new_tensor(trial, backward_rows(trial), trial->shape.width, DRAW_ANY);
    for (int col = 0; col < x.cols; col++)
        draw_special(trial, x.data + col, x.stride, x.rows);
    real_t *factors = trial_choose(trial, "factors", 2) ? new_reals(trial, (size_t)x.rows, DRAW_POSITIVE) : NULL;
    Int8Columns out = {new_int8_output(trial, x.rows, x.cols)};
    out.blocks = choose_blocks(trial);
    out.scales = new_tensor(trial, block_count(out.blocks, x.rows), x.cols, DRAW_NOTHING);
    Dither dither = choose_dither(trial);
    TRIAL_CALL(trial, round_columns, x, factors, dither, out);

    expect_same_int8(trial, out.values);
    for (int col = 0; trial->is_reference && col < x.cols; col++) {
        long double peak = 0;
        for (int row = 0, block = 0; row < x.rows; row++) {
            long double factor = factors ? given(trial, factors + row).value : 1;
            peak = peak_including(peak, given_at(trial, x, row, col).value * factor);
            if (!ends_block(out.blocks, x.rows, row))
                continue;
            expect_scale(trial, tensor_row(out.scales, block++) + col, peak);
            peak = 0;
        }
    }
}

/* With `extreme` at ±1, every value is that times the largest, so that a narrow sum inside a kernel would overflow. */
static Int8Tensor new_int8(Trial *trial, int rows, int cols, int extreme)
{
    Int8Tensor t = new_int8_output(trial, rows, cols);
    for (int row = 0; row < rows; row++) {
        int8_t *host = memset(trial_host(trial, int8_row(t, row)), 0, (size_t)round_up(cols, INT8_LINE));
        for (int col = 0; col < cols; col++)
            host[col] = (int8_t)(extreme ? extreme * INT8_TOP : draw_below(trial, 2 * INT8_TOP + 1) - INT8_TOP);
    }
    return t;
}

static int extreme_of(const Trial *trial)
{
    int kind = (int)(trial->seed % INT8_SEED_CYCLE);
    return (kind == INT8_SEED_LARGEST) - (kind == INT8_SEED_SMALLEST);
}

static Int8Rows new_int8_rows(Trial *trial, int rows, int cols, int extreme)
{
    Int8Rows t = {new_int8(trial, rows, cols, extreme)};
    t.scales = new_reals(trial, (size_t)rows, DRAW_POSITIVE);
    t.sums = trial_block(trial, (size_t)rows * sizeof *t.sums);
    int32_t *sums = memset(trial_host(trial, t.sums), 0, (size_t)rows * sizeof *sums);
    for (int row = 0; row < rows; row++) {
        const int8_t *host = trial_host(trial, int8_row(t.values, row));
        for (int col = 0; col < cols; col++)
            sums[row] += host[col];
    }
    return t;
}

static Int8Columns new_int8_columns(Trial *trial, int rows, int cols, RowBlocks blocks, int extreme)
{
    Int8Columns t = {new_int8(trial, rows, cols, extreme), blocks};
    t.scales = new_tensor(trial, block_count(blocks, rows), cols, DRAW_POSITIVE);
    return t;
}

static Exact given_integer_dot(Trial *trial, const int8_t *a, ptrdiff_t a_step, const int8_t *b, ptrdiff_t b_step,
                               int count)
{
    const int8_t *left = trial_host(trial, a), *right = trial_host(trial, b);
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += (int64_t)left[i * a_step] * right[i * b_step];
    return exactly((long double)sum);
}

/* Returns the trial's table with just the room that it asks for, and uploads the operands. */
static Ops table_with_room(Trial *trial, Int8Tensor first_operand)
{
    Ops ops = *trial->ops;
    ops.int8_room = trial_opaque_block(trial, ops.int8_room_size(&ops, first_operand.rows, first_operand.cols));
    trial_upload(trial);
    return ops;
}

static void int8_matmul_case(Trial *trial, bool backward)
{
    int depth = trial->shape.width, cols = trial->shape.other, rows = forward_rows(trial);
    int in = backward ? cols : depth, out = backward ? depth : cols, extreme = extreme_of(trial);
    int stride = out + draw_below(trial, 2); /* a piece of a head has only some of the columns */
    Weights weights = new_weights(trial, in, stride, trial_choose(trial, "ternary", 2));
    weights.latent.cols = out;
    Int8Tensor w = {weights.trits, in, out, stride};
    const real_t *scales = NULL;
    if (weights.trits && extreme) {
        memset(trial_host(trial, weights.trits), 1, (size_t)in * (size_t)stride);
    } else if (!weights.trits && backward) {
        weights.by_input = new_int8_rows(trial, in, out, abs(extreme));
        w = weights.by_input.values;
        scales = weights.by_input.scales;
    } else if (!weights.trits) {
        weights.by_output = new_int8_columns(trial, in, out, (RowBlocks){in, in}, abs(extreme));
        w = weights.by_output.values;
        scales = weights.by_output.scales.data;
    }
    Int8Rows x = new_int8_rows(trial, rows, depth, extreme);
    Tensor y = new_tensor(trial, rows, cols, DRAW_NOTHING);
    Epilogue epilogue = choose_epilogue(trial, y);
    Ops ops = table_with_room(trial, x.values);
    (backward ? ops.int8_linear_backward : ops.int8_linear)(&ops, "audit", &weights, x, y, epilogue);

    ptrdiff_t in_step = backward ? 1 : w.stride, out_step = backward ? w.stride : 1;
    for (int row = 0; trial->is_reference && row < rows; row++) {
        Exact factor = times(given(trial, x.scales + row), given_factor(trial, &weights));
        for (int j = 0; j < cols; j++) {
            Exact sum = given_integer_dot(trial, int8_row(x.values, row), 1, w.data + j * out_step, in_step, depth);
            sum = times(sum, scales ? times(factor, given(trial, scales + j)) : factor);
            expect_epilogue(trial, y, row, j, sum, epilogue);
        }
    }
}

void int8_linear_case(Trial *trial)
{
    int8_matmul_case(trial, false);
}

void int8_linear_backward_case(Trial *trial)
{
    int8_matmul_case(trial, true);
}

void int8_weight_gradient_case(Trial *trial)
{
    int in = trial->shape.width, out = trial->shape.other, rows = backward_rows(trial), extreme = extreme_of(trial);
    bool transposed = trial_choose(trial, "transposed", 2);
    Draw so_far;
    Accumulation accumulation = choose_accumulation(trial, &so_far);
    Weights weights = new_weights(trial, in, out, trial_choose(trial, "ternary", 2));
    weights.transposed = transposed;
    Int8Tensor x = new_int8(trial, rows, transposed ? out : in, extreme);
    Int8Columns dy = new_int8_columns(trial, rows, transposed ? in : out, choose_blocks(trial), abs(extreme));
    Tensor dw = new_tensor(trial, in, out, so_far);
    trial_upload(trial);
    trial->ops->int8_weight_gradient(trial->ops, "audit", &weights, x, dy, dw, accumulation);

    trial->terms = dy.scales.rows;
    for (int i = 0; trial->is_reference && i < in; i++) {
        for (int j = 0; j < out; j++) {
            int of_x = transposed ? j : i, of_dy = transposed ? i : j;
            Exact total = accumulation.first ? exactly(0) : given_at(trial, dw, i, j);
            for (int row = 0, first = 0, block = 0; row < rows; row++) {
                if (!ends_block(dy.blocks, rows, row))
                    continue;
                Exact sum = given_integer_dot(trial, int8_row(x, first) + of_x, x.stride,
                                              int8_row(dy.values, first) + of_dy, dy.values.stride, row + 1 - first);
                total = plus(total, times(sum, given_at(trial, dy.scales, block++, of_dy)));
                first = row + 1;
            }
            expect_at(trial, dw, i, j, accumulation.last ? times(total, given_factor(trial, &weights)) : total);
        }
    }
}
