/* The embedding and its gradient, with a thread for each value of the output.
 *
 * The gradient is a gather, since a scatter would need atomics and add in no fixed order. A block owns up to BLOCK
 * columns of one token's row of dtable. It searches the batch for that token, with a row to each thread, and marks the
 * matches in a bit mask. Then each thread adds its column of the marked rows, in the batch's order. */
#include "kernels/cuda/launch.cuh"

__global__ static void embed_kernel(Span span, Tensor table, Tensor positions, Tensor out)
{
    int row = own_row(), col = own_col();
    if (col >= out.cols)
        return;
    real_t value = tensor_row(table, *span_token(span, row))[col];
    tensor_row(out, row)[col] = positions.data ? value + tensor_row(positions, span_position(span, row))[col] : value;
}

static void embed(const Ops *ops, const char *name, Span span, Tensor table, Tensor positions, Tensor out)
{
    launch(ops, embed_kernel, thread_per_value(out.rows, out.cols), span, table, positions, out);
}

__global__ static void embed_gradient_kernel(Span span, Tensor dy, Tensor dtable, bool first)
{
    __shared__ unsigned found[BLOCK / WARP]; /* a bit for each row */
    int token = own_row(), col = own_col();
    bool inside = col < dy.cols;
    real_t sum = inside && !first ? tensor_row(dtable, token)[col] : 0;
    for (int start = 0; start < dy.rows; start += blockDim.x) {
        int row = start + threadIdx.x;
        bool match = row < dy.rows && *span_token(span, row) == (Token)token;
        if (!__syncthreads_or(match))
            continue;
        unsigned matches = __ballot_sync(WHOLE_WARP, match);
        if (threadIdx.x % WARP == 0)
            found[threadIdx.x / WARP] = matches;
        __syncthreads();
        for (int warp = 0; inside && warp < (int)blockDim.x / WARP; warp++)
            for (unsigned bits = found[warp]; bits; bits &= bits - 1)
                sum += tensor_row(dy, start + warp * WARP + __ffs((int)bits) - 1)[col];
    }
    if (inside)
        tensor_row(dtable, token)[col] = sum;
}

static void embed_gradient(const Ops *ops, const char *name, Span span, Tensor dy, Tensor dtable,
                           Accumulation accumulation)
{
    launch(ops, embed_gradient_kernel, thread_per_value(dtable.rows, dtable.cols), span, dy, dtable,
           accumulation.first);
}
