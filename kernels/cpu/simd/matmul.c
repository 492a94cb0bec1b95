#include "kernels/cpu/simd/matmul.h"
#include "base/os/clock.h"

/* Tokens in one pass of a dense weight gradient: a panel of them fits in the L1 cache. */
enum { GRADIENT_DEPTH = VEC_BYTES == 64 ? 128 : 256 };

/* A table fits in a register only where that has 16 lanes. */
static const TernaryKernel *const ternary = LANES >= 16 ? &ternary_in_register : &ternary_in_cache;

/* The prepared form is the forward product's, then the backward one's. */
static size_t prepared_size(const Ops *ops, int in, int out)
{
    return ternary->prepared_size(in, out) + ternary->prepared_size(out, in);
}

static uint8_t *prepared_form(const Weights *weights, bool backward)
{
    return (uint8_t *)weights->prepared +
           (backward ? ternary->prepared_size(weights->latent.rows, weights->latent.cols) : 0);
}

static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
    int in = weights->latent.rows, out = weights->latent.cols;
#pragma omp parallel
    {
        ternary->prepare((TritView){weights->trits, in, out, out, 1}, prepared_form(weights, false));
        ternary->prepare((TritView){weights->trits, out, in, 1, out}, prepared_form(weights, true));
    }
}

/* Returns the calling thread's share, from 0 to 1. */
static double ternary_matmul_shared(const uint8_t *prepared, const Matmul *p, void *scratch)
{
    Range tasks = thread_share(divide_up(p->out.rows, ternary->rows_at_once));
    if (tasks.begin == tasks.end)
        return 0;
    int first = tasks.begin * ternary->rows_at_once,
        rows = min_int(tasks.end * ternary->rows_at_once, p->out.rows) - first;
    ternary->apply(prepared, tensor_rows(p->left, first, rows), tensor_rows(p->out, first, rows), p->factor,
                   epilogue_from_row(p->epilogue, first), scratch);
    return (double)rows / p->out.rows;
}

/* These products are much of a step and come all through it, so they time the threads for every op. */
static void apply(const Ops *ops, const Weights *weights, bool backward, Tensor x, Tensor y, Epilogue epilogue)
{
    Matmul matmul = {x,
                       weights->latent,
                       y,
                       backward ? TRANSPOSE_RIGHT : TRANSPOSE_NEITHER,
                       .factor = weights_factor(weights),
                       .epilogue = epilogue};
    rebalance_shares(ops->threads);
#pragma omp parallel num_threads(ops->threads)
    {
        double began = clock_seconds();
        double share = weights->trits
                           ? ternary_matmul_shared(prepared_form(weights, backward), &matmul, thread_scratch(ops))
                           : dense_matmul_shared(&matmul, thread_scratch(ops));
        thread_did(share * x.rows * x.cols * y.cols, clock_seconds() - began);
    }
}

static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    apply(ops, weights, false, x, y, epilogue);
}

static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx, Epilogue epilogue)
{
    apply(ops, weights, true, dy, dx, epilogue);
}

/* Each thread has the same share of dw in every pass, so the passes need no barrier. */
static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    int depth = sparse == SPARSE_NEITHER ? even_part(x.rows, GRADIENT_DEPTH) : x.rows;
#pragma omp parallel num_threads(ops->threads)
    for (int row = 0; row < x.rows; row += depth) {
        int rows = min_int(depth, x.rows - row);
        Matmul matmul = {tensor_rows(x, row, rows),
                           tensor_rows(dy, row, rows),
                           dw,
                           TRANSPOSE_LEFT,
                           .accumulate = row > 0 || !accumulation.first,
                           .factor = accumulation.last && row + rows == x.rows ? weights_factor(weights) : 1};
        if (sparse == SPARSE_NEITHER)
            dense_matmul_shared(&matmul, thread_scratch(ops));
        else
            sparse_matmul_shared(&matmul, sparse, thread_scratch(ops));
    }
}

static void bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias, Accumulation accumulation)
{
#pragma omp parallel for
    for (int j = 0; j < dy.cols; j += LANES) {
        Vec sum = accumulation.first ? (Vec){0} : vec_load(dbias + j, dy.cols - j);
        for (int row = 0; row < dy.rows; row++)
            sum += vec_load(tensor_row(dy, row) + j, dy.cols - j);
        vec_store(dbias + j, sum, dy.cols - j);
    }
}

static void apply_epilogue(const Ops *ops, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
#pragma omp parallel for if (!omp_in_parallel())
    for (int row = 0; row < y.rows; row++) {
        for (int j = 0; j < y.cols; j += LANES) {
            Vec value = vec_load(tensor_row(x, row) + j, y.cols - j);
            epilogue_tile((Tile){y, row, j}, &value, 1, 1, 1, &epilogue);
        }
    }
}

static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
#pragma omp parallel num_threads(ops->threads)
    dense_matmul_shared(&(Matmul){left, right, out, transpose, .factor = 1}, thread_scratch(ops));
}

void install_matmuls(Ops *ops)
{
    need_scratch(ops, ternary->scratch_size(ops->extent.width));
    need_scratch(ops, dense_scratch_size(max_int(ops->extent.width, GRADIENT_DEPTH)));
    need_scratch(ops, sparse_scratch_size());
    ops->prepared_size = prepared_size;
    ops->prepare = prepare;
    ops->linear = linear;
    ops->linear_backward = linear_backward;
    ops->weight_gradient = weight_gradient;
    ops->bias_gradient = bias_gradient;
    ops->apply_epilogue = apply_epilogue;
    ops->multiply = multiply;
}
