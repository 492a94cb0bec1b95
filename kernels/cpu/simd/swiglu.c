/* SwiGLU, value by value on [tokens][hidden]. Threads share out the rows. With s = sigmoid(gate):
 *
 *     forward    out = gate · s · up
 *     backward   gate = dy · up · s · (1 + gate · (1 - s)) and up = dy · gate · s, both from the old values */
#include "base/math/elementary.h"
#include "kernels/cpu/simd/simd.h"

INLINE Vec sigmoid(Vec x)
{
    return 1 / (1 + vec_exp(-x));
}

static void swiglu(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor out)
{
#pragma omp parallel firstprivate(gate, up, out)
    shared_for (row, out.rows) {
        for (int i = 0, left = out.cols; left > 0; i += LANES, left -= LANES) {
            Vec g = vec_load(tensor_row(gate, row) + i, left);
            vec_store(tensor_row(out, row) + i, g * sigmoid(g) * vec_load(tensor_row(up, row) + i, left), left);
        }
    }
}

static void swiglu_backward(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor dy)
{
#pragma omp parallel firstprivate(gate, up, dy)
    shared_for (row, dy.rows) {
        for (int i = 0, left = dy.cols; left > 0; i += LANES, left -= LANES) {
            real_t *gate_at = tensor_row(gate, row) + i, *up_at = tensor_row(up, row) + i;
            Vec g = vec_load(gate_at, left), s = sigmoid(g), d = vec_load(tensor_row(dy, row) + i, left);
            vec_store(gate_at, d * vec_load(up_at, left) * (s * (1 + g * (1 - s))), left);
            vec_store(up_at, d * (g * s), left);
        }
    }
}

void install_swiglu(Ops *ops)
{
    ops->swiglu = swiglu;
    ops->swiglu_backward = swiglu_backward;
}
