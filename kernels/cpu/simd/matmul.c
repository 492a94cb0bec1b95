/* The matmul ops. Each chooses a kernel (see matmul.h) and shares the work among threads.
 *
 *     linear            y [tokens][out] = epilogue(factor · x [tokens][in] W [in][out])    ternary or dense
 *     linear_backward   dx [tokens][in] = epilogue(factor · dy [tokens][out] Wᵀ)           ternary or dense
 *     weight_gradient   dw [in][out] = factor · xᵀ dy                                      dense or sparse
 *     multiply          out = left right, one of which may be transposed                   dense */
#include "base/os/clock.h"
#include "kernels/cpu/simd/ternary.h"

/* The most tokens in one block of a dense weight gradient, so that a panel fits in the L1 cache. */
enum { GRADIENT_KC = VEC_BYTES == 64 ? 128 : 256 };

/* A table of 14 sums fits in a register only if that has 16 lanes. */
static const TernaryKernel *const ternary = LANES >= 16 ? &ternary_in_register : &ternary_in_cache;

/* Weights.prepared holds the prepared form of W, for the forward pass, and then that of Wᵀ, for the backward pass. */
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

/* Threads share out the tokens. Returns the fraction of them that the calling thread took. */
static double ternary_matmul_shared(const uint8_t *prepared, const Matmul *m, void *scratch)
{
    Range tasks = thread_share(divide_up(m->out.rows, ternary->mr));
    if (tasks.begin == tasks.end)
        return 0;
    int first = tasks.begin * ternary->mr, rows = min_int(tasks.end * ternary->mr, m->out.rows) - first;
    ternary->multiply(prepared, tensor_rows(m->left, first, rows), tensor_rows(m->out, first, rows), m->factor,
                      epilogue_from_row(m->epilogue, first), scratch);
    return (double)rows / m->out.rows;
}

/* Runs a layer's matmul in either direction. These take much of a step and are spread all through it, so their timings
 * set the threads' shares for every op. */
static void run_linear(const Ops *ops, const Weights *weights, bool backward, Tensor x, Tensor y, Epilogue epilogue)
{
    Transpose transpose = backward ? TRANSPOSE_RIGHT : TRANSPOSE_NEITHER;
    Matmul matmul = {x, weights->latent, y, transpose, .factor = weights_factor(weights), .epilogue = epilogue};
    rebalance_shares(ops->threads);
#pragma omp parallel num_threads(ops->threads)
    {
        double began = clock_seconds();
        double share = weights->trits
                           ? ternary_matmul_shared(prepared_form(weights, backward), &matmul, thread_scratch(ops))
                           : dense_matmul_shared(&matmul, thread_scratch(ops));
        record_work(share * x.rows * x.cols * y.cols, clock_seconds() - began);
    }
}

static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    run_linear(ops, weights, false, x, y, epilogue);
}

static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx,
                            Epilogue epilogue)
{
    run_linear(ops, weights, true, dy, dx, epilogue);
}

/* The sum is over tokens, so threads share out dw. Each has the same share in every block, so the blocks need no
 * barrier. The factor is applied once, in the last block of the last micro-batch. The sparse kernel makes its own
 * blocks. */
static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    int depth = sparse == SPARSE_NEITHER ? balanced_block(x.rows, GRADIENT_KC) : x.rows;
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

/* dbias [out] = Σ dy [tokens][out] over tokens. Threads share out the columns, so that each sum stays one chain. */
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

/* y = epilogue(x). Inside a parallel region, the calling thread does all of it. */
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
    need_scratch(ops, dense_scratch_size(max_int(ops->extent.width, GRADIENT_KC)));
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
