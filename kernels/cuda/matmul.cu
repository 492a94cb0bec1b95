/* The matmuls of the layers and of Muon.
 *
 * cuBLAS does the multiplying. It cannot read trits, so once a step `prepare` widens them to an [in, out] matrix of
 * real_t, whose rows are padded to 64 bytes. cuBLAS reads α from device memory, and a kernel with a thread for each
 * value then applies the epilogue.
 *
 * cuBLAS sums only in its operands' width. When `numerics.sums` asks for the other one, matmul_kernel takes its place,
 * with a block for each TILE × TILE tile of the output (tile.cuh). */
#include "kernels/cuda/tile.cuh"

/* A task is TILE rows of the output. */
template <typename Sum> __global__ void matmul_kernel(CublasMatmul p)
{
    int first = (int)blockIdx.x * TILE, rows = min_int(TILE, p.out.rows - first);
    Tensor left = p.transpose == TRANSPOSE_LEFT ? tensor_cols(p.left, first, rows) : tensor_rows(p.left, first, rows);
    real_t alpha = *p.alpha, beta = *p.beta;
    multiply_tile<Sum>(left, p.right, p.transpose, [&](int row, int col, real_t sum) {
        real_t *out = tensor_row(p.out, first + row) + col;
        *out = beta == 0 ? alpha * sum : alpha * sum + beta * *out;
    });
}

static void run_matmul(const Ops *ops, SumSite site, CublasMatmul p)
{
    if (ops->sums[site] == BY_PRECISION(SUM_F32, SUM_F64))
        blas_multiply(ops, &p);
    else
        launch(ops, matmul_kernel<BY_PRECISION(double, float)>, tiles_of(divide_up(p.out.rows, TILE), TILE, p.out.cols),
               p);
}

/* The matrix that cuBLAS reads. The prepared one has padded rows, which it reads fastest. */
static Tensor matrix_of(const Weights *weights)
{
    Tensor latent = weights->latent;
    if (!weights->trits)
        return latent;
    return {(real_t *)weights->prepared, latent.rows, latent.cols, (ptrdiff_t)whole_lines(latent.cols)};
}

static size_t prepared_size(const Ops *ops, int in, int out)
{
    return (size_t)in * whole_lines(out) * sizeof(real_t);
}

__global__ static void prepare_kernel(const int8_t *trits, Tensor matrix)
{
    if (own_col() < matrix.cols)
        tensor_row(matrix, own_row())[own_col()] = trits[(size_t)own_row() * matrix.cols + own_col()];
}

static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
    Tensor matrix = matrix_of(weights);
    launch(ops, prepare_kernel, thread_per_value(matrix.rows, matrix.cols), weights->trits, matrix);
}

__global__ static void factor_kernel(Weights weights, real_t *factor)
{
    *factor = weights_factor(&weights);
}

/* Returns a device pointer to alpha · scale, which is valid until the next call. */
static const real_t *factor_of(const Ops *ops, const Weights *weights)
{
    Scalars *scalars = device_of(ops)->scalars;
    if (weights->scale == 1)
        return weights->trits ? &weights->summary->alpha : &scalars->one;
    launch(ops, factor_kernel, {1, 1}, *weights, &scalars->factor);
    return &scalars->factor;
}

/* x holds the rows of y from `first` on. */
__global__ static void apply_epilogue_kernel(Tensor x, Tensor y, Epilogue epilogue, int first)
{
    int row = first + own_row(), col = own_col();
    if (col < y.cols)
        tensor_row(y, row)[col] = epilogue_apply(tensor_row(x, own_row())[col], &epilogue, row, col);
}

static void apply_epilogue(const Ops *ops, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
    launch(ops, apply_epilogue_kernel, thread_per_value(y.rows, y.cols), x, y, epilogue, 0);
}

/* If the epilogue reads y, the sums go to scratch memory, as many rows at a time as fit. cuBLAS could add y itself with
 * β = 1, but may fuse that with α, and `linear` must give the same bits as a bare matmul and then `apply_epilogue`. */
static void apply(const Ops *ops, const Weights *weights, Transpose transpose, Tensor x, Tensor y, Epilogue epilogue)
{
    const real_t *factor = factor_of(ops, weights), *zero = &device_of(ops)->scalars->zero;
    bool reads_y = epilogue.add.data == y.data || epilogue.gate.data == y.data;
    Tensor sums = y;
    if (reads_y) {
        size_t stride = padded_stride(y.cols), room = ops->scratch_size / sizeof(real_t) / stride;
        sums = {(real_t *)ops->scratch, room < (size_t)y.rows ? (int)room : y.rows, y.cols, (ptrdiff_t)stride};
    }
    for (int first = 0; first < y.rows; first += sums.rows) {
        Tensor piece = tensor_rows(sums, 0, min_int(sums.rows, y.rows - first));
        run_matmul(ops, SUMS_PRODUCT,
                   {tensor_rows(x, first, piece.rows), matrix_of(weights), piece, transpose, factor, zero});
        if (has_epilogue(epilogue))
            launch(ops, apply_epilogue_kernel, thread_per_value(piece.rows, piece.cols), piece, y, epilogue, first);
    }
}

static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    apply(ops, weights, TRANSPOSE_NEITHER, x, y, epilogue);
}

static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx,
                            Epilogue epilogue)
{
    apply(ops, weights, TRANSPOSE_RIGHT, dy, dx, epilogue);
}

static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    const Scalars *scalars = device_of(ops)->scalars;
    const real_t *factor = accumulation.last ? factor_of(ops, weights) : &scalars->one;
    run_matmul(ops, SUMS_PRODUCT, {x, dy, dw, TRANSPOSE_LEFT, factor, accumulation.first ? &scalars->zero : factor});
}

static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
    const Scalars *scalars = device_of(ops)->scalars;
    run_matmul(ops, SUMS_OPTIMIZER, {left, right, out, transpose, &scalars->one, &scalars->zero});
}
