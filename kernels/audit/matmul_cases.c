/* The cases of the matmuls, their epilogue, and the gradients of weights and biases. */
#include "kernels/audit/matmul_cases.h"

#include "kernels/audit/cases.h"

Weights new_weights(Trial *trial, int in, int out, bool ternary)
{
    Weights weights = {new_packed(trial, in, out, ternary ? DRAW_NOTHING : DRAW_ANY)};
    weights.scale = draw_below(trial, 2) ? 1 : draw_real(trial, DRAW_POSITIVE);
    if (!ternary)
        return weights;
    TritSummary summary = {.alpha = draw_real(trial, DRAW_POSITIVE)};
    weights.summary = new_copy(trial, &summary, sizeof summary);
    weights.trits = new_trits(trial, (size_t)in * (size_t)out);
    weights.prepared = trial_opaque_block(trial, trial->ops->prepared_size(trial->ops, in, out));
    return weights;
}

static void prepare_if_ternary(Trial *trial, const Weights *weights)
{
    if (weights->trits)
        TRIAL_CALL(trial, prepare, weights);
}

Exact given_factor(const Trial *trial, const Weights *weights)
{
    return times(weights->trits ? given(trial, &weights->summary->alpha) : exactly(1), exactly(weights->scale));
}

Epilogue choose_epilogue(Trial *trial, Tensor out)
{
    Epilogue epilogue = {.add = choose_addend(trial, out)};
    epilogue.bias = trial_choose(trial, "bias", 2) ? new_reals(trial, (size_t)out.cols, DRAW_ANY) : NULL;
    epilogue.relu = trial_choose(trial, "relu", 2);
    epilogue.gate = trial_choose(trial, "gate", 2) ? new_like(trial, out, DRAW_ANY) : (Tensor){0};
    return epilogue;
}

void expect_epilogue(Trial *trial, Tensor out, int row, int col, Exact value, Epilogue epilogue)
{
    if (epilogue.bias)
        value = plus(value, given(trial, epilogue.bias + col));
    if (epilogue.relu)
        value.value = fmaxl(value.value, 0);
    if (epilogue.gate.data && given_at(trial, epilogue.gate, row, col).value <= 0)
        value = exactly(0);
    if (epilogue.add.data)
        value = plus(value, given_at(trial, epilogue.add, row, col));
    expect_at(trial, out, row, col, value);
}

static Exact given_ternary_dot(Trial *trial, const real_t *x, const int8_t *trits, ptrdiff_t trit_step, int count)
{
    const real_t *values = trial_host(trial, x);
    const int8_t *signs = trial_host(trial, trits);
    Exact sum = {0};
    for (int i = 0; i < count; i++)
        sum = plus(sum, exactly((long double)values[i] * signs[i * trit_step]));
    trial->terms = max_int(trial->terms, count);
    return sum;
}

static void expect_matmul(Trial *trial, const Weights *weights, bool backward, Tensor x, Tensor y, Epilogue epilogue)
{
    ptrdiff_t in_step = backward ? 1 : weights->latent.cols, out_step = backward ? weights->latent.cols : 1;
    for (int row = 0; trial->is_reference && row < y.rows; row++) {
        const real_t *in = tensor_row(x, row);
        for (int j = 0; j < y.cols; j++) {
            Exact sum = weights->trits ? given_ternary_dot(trial, in, weights->trits + j * out_step, in_step, x.cols)
                                       : given_dot(trial, in, 1, weights->latent.data + j * out_step, in_step, x.cols);
            expect_epilogue(trial, y, row, j, times(sum, given_factor(trial, weights)), epilogue);
        }
    }
}

static void matmul_case(Trial *trial, bool backward)
{
    int width = trial->shape.width, other = trial->shape.other, rows = forward_rows(trial);
    bool ternary = trial_choose(trial, "ternary", 2);
    Weights weights = new_weights(trial, backward ? other : width, backward ? width : other, ternary);
    Tensor x = new_tensor(trial, rows, width, draw_below(trial, 4) ? DRAW_ANY : DRAW_SPARSE);
    Tensor y = new_tensor(trial, rows, other, DRAW_NOTHING);
    Epilogue epilogue = choose_epilogue(trial, y);
    prepare_if_ternary(trial, &weights);
    if (backward)
        TRIAL_CALL(trial, linear_backward, &weights, x, y, epilogue);
    else
        TRIAL_CALL(trial, linear, &weights, x, y, epilogue);
    expect_matmul(trial, &weights, backward, x, y, epilogue);
}

void linear_case(Trial *trial)
{
    matmul_case(trial, false);
}

void linear_backward_case(Trial *trial)
{
    matmul_case(trial, true);
}

/* A prepared form can be checked only through matmuls. Other trits are prepared first, and must leave no trace. */
void prepare_case(Trial *trial)
{
    int width = trial->shape.width, other = trial->shape.other, rows = forward_rows(trial);
    Weights weights = new_weights(trial, width, other, true), earlier = weights;
    earlier.trits = new_trits(trial, (size_t)width * (size_t)other);
    Tensor x = new_tensor(trial, rows, width, DRAW_ANY), dx = new_tensor(trial, rows, width, DRAW_NOTHING);
    Tensor dy = new_tensor(trial, rows, other, DRAW_ANY), y = new_tensor(trial, rows, other, DRAW_NOTHING);
    TRIAL_CALL(trial, prepare, &earlier);
    TRIAL_CALL(trial, prepare, &weights);
    TRIAL_CALL(trial, linear, &weights, x, y, (Epilogue){0});
    TRIAL_CALL(trial, linear_backward, &weights, dy, dx, (Epilogue){0});
    expect_matmul(trial, &weights, false, x, y, (Epilogue){0});
    expect_matmul(trial, &weights, true, dy, dx, (Epilogue){0});
}

/* As after ReLU: half zeros, and among the columns some dead units and some that are always on. */
static Tensor new_sparse(Trial *trial, int rows, int cols)
{
    Tensor t = new_tensor(trial, rows, cols, DRAW_SPARSE);
    for (int col = 0; col < cols; col++) {
        int kind = draw_below(trial, 8);
        for (int row = 0; kind < 2 && row < rows; row++)
            set_at(trial, t, row, col, kind ? draw_real(trial, DRAW_NONZERO) : 0);
    }
    return t;
}

/* A hint may be wrong, so the operand that it names is sometimes dense. */
static Tensor new_gradient_operand(Trial *trial, int cols, bool hinted)
{
    int rows = backward_rows(trial);
    return hinted && draw_below(trial, 8) ? new_sparse(trial, rows, cols) : new_tensor(trial, rows, cols, DRAW_ANY);
}

void weight_gradient_case(Trial *trial)
{
    int in = trial->shape.width, out = trial->shape.other;
    Draw so_far;
    Accumulation accumulation = choose_accumulation(trial, &so_far);
    Sparse sparse = (Sparse)trial_choose(trial, "sparse", 3);
    Weights weights = new_weights(trial, in, out, trial_choose(trial, "ternary", 2));
    Tensor x = new_gradient_operand(trial, in, sparse == SPARSE_X);
    Tensor dy = new_gradient_operand(trial, out, sparse == SPARSE_DY);
    Tensor dw = new_packed(trial, in, out, so_far);
    prepare_if_ternary(trial, &weights);
    TRIAL_CALL(trial, weight_gradient, &weights, x, dy, dw, accumulation, sparse);

    for (int i = 0; trial->is_reference && i < in; i++) {
        for (int j = 0; j < out; j++) {
            Exact sum = given_dot(trial, x.data + i, x.stride, dy.data + j, dy.stride, x.rows);
            sum = accumulation.first ? sum : plus(sum, given_at(trial, dw, i, j));
            expect_at(trial, dw, i, j, accumulation.last ? times(sum, given_factor(trial, &weights)) : sum);
        }
    }
}

void bias_gradient_case(Trial *trial)
{
    Draw so_far;
    Accumulation accumulation = choose_accumulation(trial, &so_far);
    Tensor dy = new_tensor(trial, backward_rows(trial), trial->shape.width, DRAW_ANY);
    real_t *dbias = new_reals(trial, (size_t)dy.cols, so_far);
    TRIAL_CALL(trial, bias_gradient, dy, dbias, accumulation);

    for (int j = 0; trial->is_reference && j < dy.cols; j++) {
        Exact sum = given_dot(trial, dy.data + j, dy.stride, NULL, 0, dy.rows);
        expect_near(trial, dbias + j, accumulation.first ? sum : plus(sum, given(trial, dbias + j)));
    }
}

void apply_epilogue_case(Trial *trial)
{
    Tensor x = new_tensor(trial, forward_rows(trial), trial->shape.width, DRAW_ANY);
    Tensor y = trial_choose(trial, "in place", 2) ? x : new_like(trial, x, DRAW_NOTHING);
    Epilogue epilogue = choose_epilogue(trial, y);
    TRIAL_CALL(trial, apply_epilogue, x, y, epilogue);

    for (int row = 0; trial->is_reference && row < y.rows; row++)
        for (int j = 0; j < y.cols; j++)
            expect_epilogue(trial, y, row, j, given_at(trial, x, row, j), epilogue);
}

/* Muon multiplies a matrix by itself, so that is an option. */
void multiply_case(Trial *trial)
{
    Transpose transpose = (Transpose)trial_choose(trial, "transpose", 3);
    bool itself = trial_choose(trial, "by itself", 2);
    bool left_transposed = transpose == TRANSPOSE_LEFT, right_transposed = transpose == TRANSPOSE_RIGHT;
    int depth = trial->shape.width, cols = trial->shape.other,
        rows = min_int(forward_rows(trial), max_int(depth, cols));
    if (itself)
        cols = rows = min_int(rows, cols);
    if (itself && transpose == TRANSPOSE_NEITHER)
        depth = rows;
    Tensor left = new_packed(trial, left_transposed ? depth : rows, left_transposed ? rows : depth, DRAW_ANY);
    Tensor right =
        itself ? left : new_packed(trial, right_transposed ? cols : depth, right_transposed ? depth : cols, DRAW_ANY);
    Tensor out = new_packed(trial, rows, cols, DRAW_NOTHING);
    TRIAL_CALL(trial, multiply, left, right, transpose, out);

    for (int i = 0; trial->is_reference && i < rows; i++) {
        const real_t *a = left_transposed ? left.data + i : tensor_row(left, i);
        for (int j = 0; j < cols; j++) {
            const real_t *b = right_transposed ? tensor_row(right, j) : right.data + j;
            Exact sum =
                given_dot(trial, a, left_transposed ? left.stride : 1, b, right_transposed ? 1 : right.stride, depth);
            expect_at(trial, out, i, j, sum);
        }
    }
}
