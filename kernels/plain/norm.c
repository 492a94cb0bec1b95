/* RMS norm and its gradients. x, out, dy, add and dx are [tokens][cols], inverse is [tokens], and gain is [cols]. gain
 * and add are optional. */
#include "kernels/plain/plain.h"

/* inverse = 1 / sqrt(mean(x²) + ε) for each row, kept for the backward pass, and out = x · inverse · gain. */
static void rms_norm(const Ops *ops, const char *name, Tensor x, const real_t *gain, real_t *inverse, Tensor out)
{
#pragma omp parallel for
    for (int row = 0; row < x.rows; row++) {
        const real_t *in = tensor_row(x, row);
        LaneSum squares = {0};
        for (int i = 0; i < x.cols; i++)
            lane_add(&squares, i, (sum_t)in[i], (sum_t)in[i]);
        inverse[row] = inverse_rms((real_t)lane_total(squares), x.cols);
        for (int i = 0; i < x.cols; i++)
            tensor_row(out, row)[i] = in[i] * inverse[row] * (gain ? gain[i] : 1);
    }
}

/* With n = x · inverse and dn = dy · gain:  dx = (dn - n · mean(dn · n)) · inverse + add. */
static void rms_norm_backward(const Ops *ops, const char *name, Tensor x, const real_t *gain, const real_t *inverse,
                              Tensor dy, Tensor add, Tensor dx)
{
#pragma omp parallel for
    for (int row = 0; row < x.rows; row++) {
        const real_t *in = tensor_row(x, row), *dy_row = tensor_row(dy, row);
        LaneSum dot = {0};
        for (int i = 0; i < x.cols; i++)
            lane_add(&dot, i, (sum_t)(dy_row[i] * (gain ? gain[i] : 1)), (sum_t)(in[i] * inverse[row]));
        real_t mean = (real_t)lane_total(dot) / (real_t)x.cols;
        for (int i = 0; i < x.cols; i++) {
            real_t value = (dy_row[i] * (gain ? gain[i] : 1) - in[i] * inverse[row] * mean) * inverse[row];
            tensor_row(dx, row)[i] = add.data ? value + tensor_row(add, row)[i] : value;
        }
    }
}

/* dgain = Σ x · inverse · dy over tokens, as one chain over all micro-batches. */
static void gain_gradient(const Ops *ops, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation accumulation)
{
    for (int i = 0; i < x.cols; i++) {
        real_t sum = accumulation.first ? 0 : dgain[i];
        for (int row = 0; row < x.rows; row++)
            sum += tensor_row(x, row)[i] * inverse[row] * tensor_row(dy, row)[i];
        dgain[i] = sum;
    }
}

void install_norm(Ops *ops)
{
    ops->rms_norm = rms_norm;
    ops->rms_norm_backward = rms_norm_backward;
    ops->gain_gradient = gain_gradient;
}
