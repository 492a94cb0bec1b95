/* The matmul ops. Each chooses a kernel (see matmul.h) and cuts its work into tasks.
 *
 *     linear            y [tokens][out] = epilogue(factor · x [tokens][in] W [in][out])    ternary or dense
 *     linear_backward   dx [tokens][in] = epilogue(factor · dy [tokens][out] Wᵀ)           ternary or dense
 *     weight_gradient   dw [in][out] = factor · xᵀ dy                                      dense or sparse
 *     multiply          out = left right, one of which may be transposed                   dense */
#include "kernels/cpu/simd/ternary.h"

enum { TASK_TILES = 4, TASK_TRIPLES = 14 }; /* in a task of the dense kernel, and of `prepare` */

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

/* The items are the triples of the forward form, and then those of the backward one. */
static void prepare_triples(const void *args, Range items)
{
    const Weights *weights = args;
    int in = weights->latent.rows, out = weights->latent.cols, forward = divide_up(in, 3);
    if (items.begin < forward)
        ternary->prepare((TritView){weights->trits, in, out, out, 1}, (Range){items.begin, min_int(items.end, forward)},
                         prepared_form(weights, false));
    if (items.end > forward)
        ternary->prepare((TritView){weights->trits, out, in, 1, out},
                         (Range){max_int(items.begin - forward, 0), items.end - forward}, prepared_form(weights, true));
}

static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
    int triples = divide_up(weights->latent.rows, 3) + divide_up(weights->latent.cols, 3);
    team_for(ops->team, triples, TASK_TRIPLES, prepare_triples, weights);
}

typedef struct {
    const Ops *ops;
    Matmul matmul;
    const uint8_t *prepared; /* for the ternary kernel */
    Sparse sparse;           /* for the sparse kernel */
} MatmulArgs;

static void ternary_rows(const void *args, Range rows)
{
    const MatmulArgs *a = args;
    const Matmul *m = &a->matmul;
    ternary->multiply(a->prepared, rows_in(m->left, rows), rows_in(m->out, rows), m->factor,
                      epilogue_from_row(m->epilogue, rows.begin), thread_scratch(a->ops));
}

static void dense_tiles(const void *args, Range tiles)
{
    const MatmulArgs *a = args;
    dense_matmul_part(&a->matmul, tiles, thread_scratch(a->ops));
}

static void sparse_tasks(const void *args, Range tasks)
{
    const MatmulArgs *a = args;
    sparse_matmul_part(&a->matmul, a->sparse, tasks, thread_scratch(a->ops));
}

static void run_dense(const Ops *ops, Matmul matmul)
{
    team_for(ops->team, dense_tile_count(&matmul), TASK_TILES, dense_tiles, &(MatmulArgs){ops, matmul});
}

/* Runs a layer's matmul in either direction. */
static void run_linear(const Ops *ops, const Weights *weights, bool backward, Tensor x, Tensor y, Epilogue epilogue)
{
    Transpose transpose = backward ? TRANSPOSE_RIGHT : TRANSPOSE_NEITHER;
    Matmul matmul = {x, weights->latent, y, transpose, .factor = weights_factor(weights), .epilogue = epilogue};
    if (weights->trits)
        team_for(ops->team, y.rows, ternary->mr, ternary_rows,
                 &(MatmulArgs){ops, matmul, prepared_form(weights, backward)});
    else
        run_dense(ops, matmul);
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

/* The sum is over tokens, so the tasks are parts of dw. The factor is applied once, after the last micro-batch. */
static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    Matmul matmul = {x, dy, dw, TRANSPOSE_LEFT, !accumulation.first, accumulation.last ? weights_factor(weights) : 1};
    if (sparse == SPARSE_NEITHER)
        run_dense(ops, matmul);
    else
        team_for(ops->team, sparse_task_count(&matmul, sparse), 1, sparse_tasks,
                 &(MatmulArgs){ops, matmul, .sparse = sparse});
}

static void epilogue_of_rows(const void *args, Range rows)
{
    Matmul m = *(const Matmul *)args;
    unpack(tensor_row(m.left, rows.begin), m.left.stride, rows_in(m.out, rows), 1,
           (Epilogue[]){epilogue_from_row(m.epilogue, rows.begin)});
}

static void apply_epilogue(const Ops *ops, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
    team_for(ops->team, y.rows, TASK_ROWS, epilogue_of_rows, &(Matmul){x, .out = y, .epilogue = epilogue});
}

/* A matrix times its own transpose is symmetric to the last bit, since both halves add the same products in order. */
static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
    bool symmetric = transpose != TRANSPOSE_NEITHER && left.data == right.data && left.stride == right.stride &&
                     out.rows == out.cols;
    run_dense(ops,
              (Matmul){left, right, out, transpose, .factor = 1, .skip = symmetric ? SKIP_SYMMETRIC : SKIP_NOTHING});
}

void install_matmuls(Ops *ops)
{
    need_scratch(ops, ternary->scratch_size(ops->extent.width));
    need_scratch(ops, dense_scratch_size(ops->extent.width));
    need_scratch(ops, sparse_scratch_size());
    ops->prepared_size = prepared_size;
    ops->prepare = prepare;
    ops->linear = linear;
    ops->linear_backward = linear_backward;
    ops->weight_gradient = weight_gradient;
    ops->apply_epilogue = apply_epilogue;
    ops->multiply = multiply;
}
