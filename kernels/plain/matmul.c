/* The matmuls of a linear layer, and Muon's. W is [in][out]: the trits if the layer has them, and otherwise the latent
 * weights. `factor` is weights_factor: the layer's scale, times alpha if it is ternary. */
#include "kernels/plain/plain.h"

/* Returns Σ trits[i] · x[i], three terms at a time: from +0, it adds (t₀x₀ + t₁x₁) + t₂x₂ for each triple in turn. A
 * last, short triple has only its own terms. This order lets the vector kernels look up each triple's sum in a
 * table. */
static sum_t ternary_sum(const real_t *x, const int8_t *trits, ptrdiff_t trit_step, int count)
{
    sum_t sum = 0;
    for (int first = 0; first < count; first += 3) {
        sum_t triple = 0;
        for (int i = first; i < min_int(first + 3, count); i++)
            triple += (sum_t)trits[i * trit_step] * (sum_t)x[i];
        sum += triple;
    }
    return sum;
}

/* Multiplies x by W or by Wᵀ: the weight from x's column i to y's column j is at i · in_step + j · out_step. */
typedef struct {
    const Weights *weights;
    ptrdiff_t in_step, out_step;
    Tensor x, y;
    Epilogue epilogue;
} LinearArgs;

static void linear_rows(const void *args, Range rows)
{
    LinearArgs l = *(const LinearArgs *)args;
    const Weights *weights = l.weights;
    for (int row = rows.begin; row < rows.end; row++) {
        const real_t *in = tensor_row(l.x, row);
        for (int j = 0; j < l.y.cols; j++) {
            sum_t sum = weights->trits ? ternary_sum(in, weights->trits + j * l.out_step, l.in_step, l.x.cols)
                                       : chain(0, in, 1, weights->latent.data + j * l.out_step, l.in_step, l.x.cols);
            tensor_row(l.y, row)[j] = epilogue_apply((real_t)sum * weights_factor(weights), &l.epilogue, row, j);
        }
    }
}

/* y [tokens][out] = epilogue(factor · x [tokens][in] W). */
static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    team_for(ops->team, y.rows, 1, linear_rows, &(LinearArgs){weights, weights->latent.cols, 1, x, y, epilogue});
}

/* dx [tokens][in] = epilogue(factor · dy [tokens][out] Wᵀ). */
static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx,
                            Epilogue epilogue)
{
    team_for(ops->team, dx.rows, 1, linear_rows, &(LinearArgs){weights, 1, weights->latent.cols, dy, dx, epilogue});
}

typedef struct {
    Tensor x, dy, dw;
    Accumulation accumulation;
    real_t factor;
} WeightGradientArgs;

/* dw [in][out] = factor · xᵀ dy. Each sum is one chain over all micro-batches, and takes the factor after the last. It
 * is rounded to real_t after each window, so that with a wider sum_t the micro-batch size still changes no bit. */
static void weight_gradient_rows(const void *args, Range rows)
{
    WeightGradientArgs g = *(const WeightGradientArgs *)args;
    for (int i = rows.begin; i < rows.end; i++) {
        for (int j = 0; j < g.dw.cols; j++) {
            real_t sum = g.accumulation.first ? 0 : tensor_row(g.dw, i)[j];
            for (int row = 0; row < g.x.rows; row += g.accumulation.window_rows)
                sum = (real_t)chain((sum_t)sum, tensor_row(g.x, row) + i, g.x.stride, tensor_row(g.dy, row) + j,
                                    g.dy.stride, g.accumulation.window_rows);
            tensor_row(g.dw, i)[j] = g.accumulation.last ? sum * g.factor : sum;
        }
    }
}

static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    team_for(ops->team, dw.rows, 1, weight_gradient_rows,
             &(WeightGradientArgs){x, dy, dw, accumulation, weights_factor(weights)});
}

/* dbias [out] = Σ dy [tokens][out] over tokens, as one chain over all micro-batches. */
static void bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias, Accumulation accumulation)
{
    for (int j = 0; j < dy.cols; j++) {
        real_t sum = accumulation.first ? 0 : dbias[j];
        for (int row = 0; row < dy.rows; row++)
            sum += tensor_row(dy, row)[j];
        dbias[j] = sum;
    }
}

static void apply_epilogue(const Ops *ops, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
    for (int row = 0; row < y.rows; row++)
        for (int j = 0; j < y.cols; j++)
            tensor_row(y, row)[j] = epilogue_apply(tensor_row(x, row)[j], &epilogue, row, j);
}

typedef struct {
    Tensor left, right;
    Transpose transpose;
    Tensor out;
} MultiplyArgs;

/* out [M][N] = left [M][K] right [K][N]. The operand that `transpose` names is stored transposed. */
static void multiply_rows(const void *args, Range rows)
{
    MultiplyArgs m = *(const MultiplyArgs *)args;
    bool left_transposed = m.transpose == TRANSPOSE_LEFT, right_transposed = m.transpose == TRANSPOSE_RIGHT;
    for (int i = rows.begin; i < rows.end; i++) {
        const real_t *a = left_transposed ? m.left.data + i : tensor_row(m.left, i);
        for (int j = 0; j < m.out.cols; j++) {
            const real_t *b = right_transposed ? tensor_row(m.right, j) : m.right.data + j;
            tensor_row(m.out, i)[j] =
                (real_t)chain(0, a, left_transposed ? m.left.stride : 1, b, right_transposed ? 1 : m.right.stride,
                              left_transposed ? m.left.rows : m.left.cols);
        }
    }
}

static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
    team_for(ops->team, out.rows, 1, multiply_rows, &(MultiplyArgs){left, right, transpose, out});
}

void install_matmuls(Ops *ops)
{
    ops->linear = linear;
    ops->linear_backward = linear_backward;
    ops->weight_gradient = weight_gradient;
    ops->bias_gradient = bias_gradient;
    ops->apply_epilogue = apply_epilogue;
    ops->multiply = multiply;
}
