/* The ops on flat arrays: sums, clipping and the optimizers, with the arithmetic of kernels/formulas.h.
 *
 * The grid strides through the array, so that neighbouring threads touch neighbouring values. A sum over more than one
 * block takes a second kernel (see Totals in reduce.cuh). `clip` has one term for each parameter tensor, and runs on
 * one thread. Kernels read the rate, the clip's scale and `diverged` from device memory, so a graph can replay them. */
#include "kernels/cuda/reduce.cuh"

template <typename Sum> __global__ void sum_kernel(const real_t *x, size_t count, bool squares, Totals totals)
{
    Sum sum = 0;
    for (size_t i = flat_start(); i < count; i += flat_step())
        sum = fma((Sum)x[i], squares ? (Sum)x[i] : 1, sum);
    add_to_totals(totals, 0, sum);
}

static void launch_sum(const Ops *ops, SumSite site, const real_t *x, size_t count, bool squares, real_t *out)
{
    Totals totals = {out, ops->scratch};
    launch(ops, WITH_SUMS(ops, site, sum_kernel), flat_shape(count), x, count, squares, totals);
    finish_totals(ops, site, flat_shape(count), totals, 1);
}

static void sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    launch_sum(ops, SUMS_LOSS, x, count, false, out);
}

static void square_sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    launch_sum(ops, SUMS_OPTIMIZER, x, count, true, out);
}

__global__ static void combine_kernel(real_t a, const real_t *x, real_t b, const real_t *y, size_t count, real_t *out)
{
    for (size_t i = flat_start(); i < count; i += flat_step())
        out[i] = a * x[i] + b * y[i];
}

static void combine(const Ops *ops, const char *name, real_t a, const real_t *x, real_t b, const real_t *y,
                    size_t count, real_t *out)
{
    launch(ops, combine_kernel, flat_shape(count), a, x, b, y, count, out);
}

template <typename Sum> __global__ void clip_kernel(Clipping clipping, StepState *state)
{
    Sum total = 0;
    for (int i = 0; i < clipping.tensors; i++)
        total += (Sum)clipping.square_sums[i];
    clip_by_total(&clipping, (real_t)total, state);
}

static void clip(const Ops *ops, const char *name, const Clipping *clipping, StepState *state)
{
    launch(ops, WITH_SUMS(ops, SUMS_OPTIMIZER, clip_kernel), {1, 1}, *clipping, state);
}

/* LAMB's two norms are taken in the same pass. */
template <typename Sum> __global__ void adam_kernel(Update u, Totals totals)
{
    if (u.state->diverged)
        return;
    Sum weight_squares = 0, direction_squares = 0;
    for (size_t i = flat_start(); i < u.count; i += flat_step()) {
        Sum weight = (Sum)u.weights[i], direction = (Sum)adam_entry(&u, i);
        weight_squares = fma(weight, weight, weight_squares);
        direction_squares = fma(direction, direction, direction_squares);
    }
    if (totals.out) {
        add_to_totals(totals, 0, weight_squares);
        add_to_totals(totals, 1, direction_squares);
    }
}

static void adam(const Ops *ops, const char *name, const Update *u)
{
    Totals totals = {u->square_sums, ops->scratch, u->state};
    launch(ops, WITH_SUMS(ops, SUMS_OPTIMIZER, adam_kernel), flat_shape(u->count), *u, totals);
    if (totals.out)
        finish_totals(ops, SUMS_OPTIMIZER, flat_shape(u->count), totals, 2);
}

__global__ static void momentum_kernel(Update u)
{
    if (u.state->diverged)
        return;
    for (size_t i = flat_start(); i < u.count; i += flat_step())
        momentum_entry(&u, i);
}

static void momentum(const Ops *ops, const char *name, const Update *u)
{
    launch(ops, momentum_kernel, flat_shape(u->count), *u);
}

__global__ static void descend_kernel(Update u)
{
    if (u.state->diverged)
        return;
    real_t size = step_size(&u);
    for (size_t i = flat_start(); i < u.count; i += flat_step())
        u.weights[i] -= size * u.gradient[i];
}

static void descend(const Ops *ops, const char *name, const Update *u)
{
    launch(ops, descend_kernel, flat_shape(u->count), *u);
}

__global__ static void normalize_kernel(real_t *x, size_t count, const real_t *squares)
{
    real_t divisor = norm_divisor(*squares);
    for (size_t i = flat_start(); i < count; i += flat_step())
        x[i] /= divisor;
}

static void normalize(const Ops *ops, const char *name, real_t *x, size_t count, const real_t *squares)
{
    launch(ops, normalize_kernel, flat_shape(count), x, count, squares);
}
