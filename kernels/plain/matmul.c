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
static void run_linear(const Weights *weights, ptrdiff_t in_step, ptrdiff_t out_step, Tensor x, Tensor y,
                       const Epilogue *epilogue)
{
#pragma omp parallel for
    for (int row = 0; row < y.rows; row++) {
        const real_t *in = tensor_row(x, row);
        for (int j = 0; j < y.cols; j++) {
            sum_t sum = weights->trits ? ternary_sum(in, weights->trits + j * out_step, in_step, x.cols)
                                       : chain(0, in, 1, weights->latent.data + j * out_step, in_step, x.cols);
            tensor_row(y, row)[j] = epilogue_apply((real_t)sum * weights_factor(weights), epilogue, row, j);
        }
    }
}

/* y [tokens][out] = epilogue(factor · x [tokens][in] W). */
static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    run_linear(weights, weights->latent.cols, 1, x, y, &epilogue);
}

/* dx [tokens][in] = epilogue(factor · dy [tokens][out] Wᵀ). */
static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx,
                            Epilogue epilogue)
{
    run_linear(weights, 1, weights->latent.cols, dy, dx, &epilogue);
}

/* dw [in][out] = factor · xᵀ dy. Each sum is one chain over all micro-batches, and takes the factor after the last. It
 * is rounded to real_t after each window, so that with a wider sum_t the micro-batch size still changes no bit. */
static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
#pragma omp parallel for
    for (int i = 0; i < dw.rows; i++) {
        for (int j = 0; j < dw.cols; j++) {
            real_t sum = accumulation.first ? 0 : tensor_row(dw, i)[j];
            for (int row = 0; row < x.rows; row += accumulation.window_rows)
                sum = (real_t)chain((sum_t)sum, tensor_row(x, row) + i, x.stride, tensor_row(dy, row) + j, dy.stride,
                                    accumulation.window_rows);
            tensor_row(dw, i)[j] = accumulation.last ? sum * weights_factor(weights) : sum;
        }
    }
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

/* out [M][N] = left [M][K] right [K][N]. The operand that `transpose` names is stored transposed. */
static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
    bool left_transposed = transpose == TRANSPOSE_LEFT, right_transposed = transpose == TRANSPOSE_RIGHT;
#pragma omp parallel for
    for (int i = 0; i < out.rows; i++) {
        const real_t *a = left_transposed ? left.data + i : tensor_row(left, i);
        for (int j = 0; j < out.cols; j++) {
            const real_t *b = right_transposed ? tensor_row(right, j) : right.data + j;
            tensor_row(out, i)[j] =
                (real_t)chain(0, a, left_transposed ? left.stride : 1, b, right_transposed ? 1 : right.stride,
                              left_transposed ? left.rows : left.cols);
        }
    }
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
