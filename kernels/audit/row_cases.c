/* The ops that work on each row, or each value, by itself: norms and SwiGLU. */
#include "kernels/audit/cases.h"

static const real_t *choose_gain(Trial *trial)
{
    return trial_choose(trial, "gain", 2) ? new_reals(trial, (size_t)trial->shape.width, DRAW_ANY) : NULL;
}

static Exact with_gain(const Trial *trial, Exact value, const real_t *gain, int i)
{
    return gain ? times(value, given(trial, gain + i)) : value;
}

static Exact given_normed(const Trial *trial, Tensor x, const real_t *inverse, int row, int i)
{
    return times(given_at(trial, x, row, i), given(trial, inverse + row));
}

void rms_norm_case(Trial *trial)
{
    const real_t *gain = choose_gain(trial);
    Tensor x = new_tensor(trial, forward_rows(trial), trial->shape.width, DRAW_ANY);
    Tensor out = new_tensor(trial, x.rows, x.cols, DRAW_NOTHING);
    real_t *inverse = new_reals(trial, (size_t)x.rows, DRAW_NOTHING);
    const Ops *ops = trial_ops(trial);
    ops->rms_norm(ops, "audit", x, gain, inverse, out);

    for (int row = 0; trial->is_reference && row < x.rows; row++) {
        Exact squares = given_dot(trial, tensor_row(x, row), 1, tensor_row(x, row), 1, x.cols);
        Exact rms = exact_sqrt(plus(over(squares, exactly(x.cols)), exactly(1e-6L)));
        expect_near(trial, inverse + row, over(exactly(1), rms));
        for (int i = 0; i < x.cols; i++)
            expect_near(trial, tensor_row(out, row) + i,
                        with_gain(trial, over(given_at(trial, x, row, i), rms), gain, i));
    }
}

void rms_norm_backward_case(Trial *trial)
{
    const real_t *gain = choose_gain(trial);
    Tensor x = new_tensor(trial, backward_rows(trial), trial->shape.width, DRAW_ANY);
    Tensor dy = new_tensor(trial, x.rows, x.cols, DRAW_ANY), dx = new_tensor(trial, x.rows, x.cols, DRAW_NOTHING);
    Tensor add = choose_addend(trial, dx);
    const real_t *inverse = new_reals(trial, (size_t)x.rows, DRAW_POSITIVE);
    const Ops *ops = trial_ops(trial);
    ops->rms_norm_backward(ops, "audit", x, gain, inverse, dy, add, dx);

    trial->terms = x.cols;
    for (int row = 0; trial->is_reference && row < x.rows; row++) {
        Exact overlap = {0};
        for (int i = 0; i < x.cols; i++) {
            Exact dn = with_gain(trial, given_at(trial, dy, row, i), gain, i);
            overlap = plus(overlap, times(dn, given_normed(trial, x, inverse, row, i)));
        }
        for (int i = 0; i < x.cols; i++) {
            Exact dn = with_gain(trial, given_at(trial, dy, row, i), gain, i);
            Exact along = times(given_normed(trial, x, inverse, row, i), over(overlap, exactly(x.cols)));
            Exact value = times(minus(dn, along), given(trial, inverse + row));
            expect_near(trial, tensor_row(dx, row) + i, add.data ? plus(value, given_at(trial, add, row, i)) : value);
        }
    }
}

void gain_gradient_case(Trial *trial)
{
    Draw carried;
    Accumulation accumulation = choose_accumulation(trial, &carried);
    Tensor x = new_tensor(trial, backward_rows(trial), trial->shape.width, DRAW_ANY);
    Tensor dy = new_tensor(trial, x.rows, x.cols, DRAW_ANY);
    const real_t *inverse = new_reals(trial, (size_t)x.rows, DRAW_POSITIVE);
    real_t *dgain = new_reals(trial, (size_t)x.cols, carried);
    const Ops *ops = trial_ops(trial);
    ops->gain_gradient(ops, "audit", x, inverse, dy, dgain, accumulation);

    trial->terms = x.rows;
    for (int i = 0; trial->is_reference && i < x.cols; i++) {
        Exact sum = accumulation.first ? exactly(0) : given(trial, dgain + i);
        for (int row = 0; row < x.rows; row++)
            sum = plus(sum, times(given_normed(trial, x, inverse, row, i), given_at(trial, dy, row, i)));
        expect_near(trial, dgain + i, sum);
    }
}

static Tensor choose_gates(Trial *trial, int rows)
{
    return new_tensor(trial, rows, trial->shape.width, trial_choose(trial, "extreme", 2) ? DRAW_EXTREME : DRAW_ANY);
}

static Exact sigmoid(Exact x)
{
    return over(exactly(1), plus(exactly(1), exactly(expl(-x.value))));
}

void swiglu_case(Trial *trial)
{
    Tensor gate = choose_gates(trial, forward_rows(trial));
    Tensor up = new_tensor(trial, gate.rows, gate.cols, DRAW_ANY);
    Tensor out = new_tensor(trial, gate.rows, gate.cols, DRAW_NOTHING);
    const Ops *ops = trial_ops(trial);
    ops->swiglu(ops, "audit", gate, up, out);

    for (int row = 0; trial->is_reference && row < out.rows; row++) {
        for (int i = 0; i < out.cols; i++) {
            Exact g = given_at(trial, gate, row, i);
            expect_near(trial, tensor_row(out, row) + i, times(times(g, sigmoid(g)), given_at(trial, up, row, i)));
        }
    }
}

void swiglu_backward_case(Trial *trial)
{
    Tensor gate = choose_gates(trial, backward_rows(trial));
    Tensor up = new_tensor(trial, gate.rows, gate.cols, DRAW_ANY);
    Tensor dy = new_tensor(trial, gate.rows, gate.cols, DRAW_ANY);
    const Ops *ops = trial_ops(trial);
    ops->swiglu_backward(ops, "audit", gate, up, dy);

    for (int row = 0; trial->is_reference && row < dy.rows; row++) {
        for (int i = 0; i < dy.cols; i++) {
            Exact g = given_at(trial, gate, row, i), s = sigmoid(g), d = given_at(trial, dy, row, i);
            Exact slope = plus(s, times(times(g, s), minus(exactly(1), s)));
            expect_near(trial, tensor_row(gate, row) + i, times(times(d, given_at(trial, up, row, i)), slope));
            expect_near(trial, tensor_row(up, row) + i, times(d, times(g, s)));
        }
    }
}
