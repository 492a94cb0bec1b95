/* SwiGLU and its gradient, on [T, hidden]. Each value stands alone, and has a thread of its own. The backward kernel
 * computes the sigmoid again, so the forward one stores nothing for it. */
#include "kernels/cuda/launch.cuh"

__device__ static inline real_t sigmoid(real_t x)
{
    return 1 / (1 + exp(-x));
}

__global__ static void swiglu_kernel(Tensor gate, Tensor up, Tensor out)
{
    int row = own_row(), col = own_col();
    if (col >= out.cols)
        return;
    real_t g = tensor_row(gate, row)[col];
    tensor_row(out, row)[col] = g * sigmoid(g) * tensor_row(up, row)[col];
}

static void swiglu(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor out)
{
    launch(ops, swiglu_kernel, thread_per_value(out.rows, out.cols), gate, up, out);
}

__global__ static void swiglu_backward_kernel(Tensor gate, Tensor up, Tensor dy)
{
    int row = own_row(), col = own_col();
    if (col >= dy.cols)
        return;
    real_t *g = tensor_row(gate, row) + col;
    swiglu_gradients(g, tensor_row(up, row) + col, sigmoid(*g), tensor_row(dy, row)[col]);
}

static void swiglu_backward(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor dy)
{
    launch(ops, swiglu_backward_kernel, thread_per_value(dy.rows, dy.cols), gate, up, dy);
}
