/* SwiGLU, value by value on [tokens][hidden]. A task is a few rows. With s = sigmoid(gate):
 *
 *     forward    out = gate · s · up
 *     backward   gate = dy · up · s · (1 + gate · (1 - s)) and up = dy · gate · s, both from the old values */
#include "base/math/elementary.h"
#include "kernels/cpu/simd/simd.h"

INLINE Vec sigmoid(Vec x)
{
    return 1 / (1 + vec_exp(-x));
}

static void swiglu_rows(const void *args, Range rows)
{
    SwigluArgs s = *(const SwigluArgs *)args;
    for (int row = rows.begin; row < rows.end; row++) {
        for (int i = 0, left = s.gate.cols; left > 0; i += LANES, left -= LANES) {
            Vec g = vec_load(tensor_row(s.gate, row) + i, left), up = vec_load(tensor_row(s.up, row) + i, left);
            vec_store(tensor_row(s.hidden, row) + i, g * sigmoid(g) * up, left);
        }
    }
}

static void swiglu(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor out)
{
    team_for(ops->team, out.rows, TASK_ROWS, swiglu_rows, &(SwigluArgs){gate, up, out});
}

static void swiglu_backward_rows(const void *args, Range rows)
{
    SwigluArgs t = *(const SwigluArgs *)args;
    for (int row = rows.begin; row < rows.end; row++) {
        for (int i = 0, left = t.gate.cols; left > 0; i += LANES, left -= LANES) {
            real_t *gate_at = tensor_row(t.gate, row) + i, *up_at = tensor_row(t.up, row) + i;
            Vec g = vec_load(gate_at, left), s = sigmoid(g), d = vec_load(tensor_row(t.hidden, row) + i, left);
            vec_store(gate_at, d * vec_load(up_at, left) * (s * (1 + g * (1 - s))), left);
            vec_store(up_at, d * (g * s), left);
        }
    }
}

static void swiglu_backward(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor dy)
{
    team_for(ops->team, dy.rows, TASK_ROWS, swiglu_backward_rows, &(SwigluArgs){gate, up, dy});
}

void install_swiglu(Ops *ops)
{
    ops->swiglu = swiglu;
    ops->swiglu_backward = swiglu_backward;
}
