/* The ops of `--precision int8`. They are built once, in f32, as a table of their own. */
#include "kernels/formulas.h"
#include "kernels/plain/tasks.h"
#include "kernels/tables.h"

static void zero_padding(Int8Tensor t)
{
    for (int row = 0; row < t.rows; row++)
        memset(int8_row(t, row) + t.cols, 0, (size_t)(round_up(t.cols, INT8_LINE) - t.cols));
}

static void round_rows(const Ops *ops, const char *name, Tensor x, Dither dither, Int8Rows out)
{
    for (int row = 0; row < x.rows; row++) {
        const float *in = tensor_row(x, row);
        float peak = 0;
        for (int col = 0; col < x.cols; col++)
            peak = int8_peak_with(peak, in[col]);
        Int8Scale scale = int8_scale(peak);
        int8_t *values = int8_row(out.values, row);
        out.scales[row] = scale.scale;
        out.sums[row] = 0;
        for (int col = 0; col < x.cols; col++) {
            values[col] = int8_round(in[col], scale, dither, row, col);
            out.sums[row] += values[col];
        }
    }
    zero_padding(out.values);
}

static float weighted(Tensor x, const float *factors, int row, int col)
{
    return tensor_row(x, row)[col] * (factors ? factors[row] : 1);
}

static void round_columns(const Ops *ops, const char *name, Tensor x, const float *factors, Dither dither,
                          Int8Columns out)
{
    for (int block = 0; block < out.scales.rows; block++) {
        Range rows = block_rows(&out, block);
        for (int col = 0; col < x.cols; col++) {
            float peak = 0;
            for (int row = rows.begin; row < rows.end; row++)
                peak = int8_peak_with(peak, weighted(x, factors, row, col));
            Int8Scale scale = int8_scale(peak);
            tensor_row(out.scales, block)[col] = scale.scale;
            for (int row = rows.begin; row < rows.end; row++)
                int8_row(out.values, row)[col] = int8_round(weighted(x, factors, row, col), scale, dither, row, col);
        }
    }
    zero_padding(out.values);
}

static int32_t integer_sum(const int8_t *a, ptrdiff_t a_step, const int8_t *b, ptrdiff_t b_step, int count)
{
    int32_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i * a_step] * b[i * b_step];
    return sum;
}

typedef struct {
    Int8Rows x;
    Int8Weights weights;
    float factor;
    Tensor y;
    Epilogue epilogue;
} Int8LinearArgs;

/* y = epilogue(sum · (x's scale · factor) · the weights' scale), of which a ternary matrix has none. */
static void linear_rows(const void *args, Range rows)
{
    const Int8LinearArgs *l = args;
    Int8Tensor x = l->x.values, w = l->weights.values;
    ptrdiff_t in_step = l->weights.transposed ? 1 : w.stride, out_step = l->weights.transposed ? w.stride : 1;
    for (int row = rows.begin; row < rows.end; row++) {
        for (int j = 0; j < l->y.cols; j++) {
            int32_t sum = integer_sum(int8_row(x, row), 1, w.data + j * out_step, in_step, x.cols);
            float value = (float)sum * (l->x.scales[row] * l->factor) * (l->weights.scales ? l->weights.scales[j] : 1);
            tensor_row(l->y, row)[j] = epilogue_apply(value, &l->epilogue, row, j);
        }
    }
}

static void int8_linear(const Ops *ops, const char *name, const Weights *weights, Int8Rows x, Tensor y,
                        Epilogue epilogue)
{
    team_for(ops->team, y.rows, 1, linear_rows,
             &(Int8LinearArgs){x, int8_weights(weights, false), weights_factor(weights), y, epilogue});
}

static void int8_linear_backward(const Ops *ops, const char *name, const Weights *weights, Int8Rows dy, Tensor dx,
                                 Epilogue epilogue)
{
    team_for(ops->team, dx.rows, 1, linear_rows,
             &(Int8LinearArgs){dy, int8_weights(weights, true), weights_factor(weights), dx, epilogue});
}

typedef struct {
    GradientOperands operands;
    Int8Columns dy;
    Tensor dw;
    Accumulation accumulation;
    float factor;
} Int8GradientArgs;

/* Each block's integer sum, times its scale, joins one chain over all micro-batches. The factor follows the last. */
static void weight_gradient_rows(const void *args, Range rows)
{
    const Int8GradientArgs *g = args;
    Int8Tensor left = g->operands.left, right = g->operands.right;
    for (int i = rows.begin; i < rows.end; i++) {
        for (int j = 0; j < g->dw.cols; j++) {
            float total = g->accumulation.first ? 0 : tensor_row(g->dw, i)[j];
            for (int block = 0; block < g->dy.scales.rows; block++) {
                Range tokens = block_rows(&g->dy, block);
                int32_t sum = integer_sum(int8_row(left, tokens.begin) + i, left.stride,
                                          int8_row(right, tokens.begin) + j, right.stride, tokens.end - tokens.begin);
                total = fmaf((float)sum, tensor_row(g->dy.scales, block)[g->operands.scales_by_row ? i : j], total);
            }
            tensor_row(g->dw, i)[j] = g->accumulation.last ? total * g->factor : total;
        }
    }
}

static void int8_weight_gradient(const Ops *ops, const char *name, const Weights *weights, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation accumulation)
{
    team_for(ops->team, dw.rows, 1, weight_gradient_rows,
             &(Int8GradientArgs){gradient_operands(weights, x, dy), dy, dw, accumulation, weights_factor(weights)});
}

static size_t int8_room_size(const Ops *ops, int rows, int depth)
{
    return 0;
}

void install_table(Ops *ops)
{
    ops->int8_room_size = int8_room_size;
#define INSTALL(kind, entry, ...) ops->entry = entry;
    INT8_OP_LIST(INSTALL)
}
