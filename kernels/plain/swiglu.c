/* The SwiGLU activation and its gradient. Every tensor is [tokens][hidden]. */
#include "base/math/elementary.h"
#include "kernels/plain/plain.h"

static real_t sigmoid(real_t x)
{
    return 1 / (1 + real_exp(-x));
}

/* out = gate · sigmoid(gate) · up. */
static void swiglu(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor out)
{
#pragma omp parallel for
    for (int row = 0; row < out.rows; row++) {
        for (int i = 0; i < out.cols; i++) {
            real_t g = tensor_row(gate, row)[i];
            tensor_row(out, row)[i] = g * sigmoid(g) * tensor_row(up, row)[i];
        }
    }
}

/* With s = sigmoid(gate), overwrites gate with dy · up · s · (1 + gate · (1 - s)), and up with dy · gate · s. */
static void swiglu_backward(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor dy)
{
#pragma omp parallel for
    for (int row = 0; row < dy.rows; row++) {
        for (int i = 0; i < dy.cols; i++) {
            real_t *g = tensor_row(gate, row) + i;
            swiglu_gradients(g, tensor_row(up, row) + i, sigmoid(*g), tensor_row(dy, row)[i]);
        }
    }
}

void install_swiglu(Ops *ops)
{
    ops->swiglu = swiglu;
    ops->swiglu_backward = swiglu_backward;
}
