/* RMS norm on x [tokens][cols], with an optional gain [cols]. With n = x · inverse and dn = dy · gain:
 *
 *     rms_norm            inverse[row] = 1 / sqrt(mean(x²) + ε), and out = n · gain
 *     rms_norm_backward   dx = (dn - n · mean(dn · n)) · inverse + add
 *     gain_gradient       dgain = Σ n · dy over tokens
 *
 * Threads share out the rows, except in gain_gradient: there they share out the columns, so each sum stays one
 * chain. */
#include "kernels/cpu/simd/prefetch.h"
#include "kernels/cpu/simd/sums.h"

INLINE Vec gain_at(const real_t *gain, int i, int count)
{
    return gain ? vec_load(gain + i, count - i) : vec_splat(1);
}

static void rms_norm(const Ops *ops, const char *name, Tensor x, const real_t *gain, real_t *inverse, Tensor out)
{
#pragma omp parallel firstprivate(x, out)
    shared_for (row, x.rows) {
        const real_t *in = tensor_row(x, row);
        prefetch_later_row(out, row, TO_WRITE);
        real_t scale = inverse[row] = inverse_rms(lane_dot(in, in, x.cols), x.cols);
        for (int i = 0; i < x.cols; i += LANES)
            vec_store(tensor_row(out, row) + i, vec_load(in + i, x.cols - i) * scale * gain_at(gain, i, x.cols),
                      x.cols - i);
    }
}

static void rms_norm_backward(const Ops *ops, const char *name, Tensor x, const real_t *gain, const real_t *inverse,
                              Tensor dy, Tensor add, Tensor dx)
{
    int cols = x.cols;
#pragma omp parallel firstprivate(dx, add)
    shared_for (row, x.rows) {
        const real_t *in = tensor_row(x, row), *dy_row = tensor_row(dy, row);
        real_t scale = inverse[row];
        prefetch_later_row(x, row, TO_READ);
        prefetch_later_row(dx, row, TO_WRITE);
        VecLaneSum dot = {0};
        for (int i = 0; i < cols; i += LANES)
            lane_add(&dot, vec_load(dy_row + i, cols - i) * gain_at(gain, i, cols), vec_load(in + i, cols - i) * scale);
        real_t mean = lane_total(dot) / (real_t)cols;
        for (int i = 0; i < cols; i += LANES) {
            Vec dn = vec_load(dy_row + i, cols - i) * gain_at(gain, i, cols), n = vec_load(in + i, cols - i) * scale;
            Vec value = (dn - n * mean) * scale;
            if (add.data)
                value += vec_load(tensor_row(add, row) + i, cols - i);
            vec_store(tensor_row(dx, row) + i, value, cols - i);
        }
    }
}

static void gain_gradient(const Ops *ops, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation accumulation)
{
#pragma omp parallel for
    for (int i = 0; i < x.cols; i += LANES) {
        int left = x.cols - i;
        Vec sum = accumulation.first ? (Vec){0} : vec_load(dgain + i, left);
        for (int row = 0; row < x.rows; row++)
            sum += vec_load(tensor_row(x, row) + i, left) * inverse[row] * vec_load(tensor_row(dy, row) + i, left);
        vec_store(dgain + i, sum, left);
    }
}

void install_norm(Ops *ops)
{
    ops->rms_norm = rms_norm;
    ops->rms_norm_backward = rms_norm_backward;
    ops->gain_gradient = gain_gradient;
}
