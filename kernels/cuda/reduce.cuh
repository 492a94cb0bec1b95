/* Sums over a warp, a block and a grid, each by a fixed tree. No atomics, so no result depends on what runs first. */
#pragma once

#include "kernels/cuda/launch.cuh"

/* Every thread of the warp must call this, and all get the same result. */
template <typename T, typename Join> __device__ T warp_reduce(T value, Join join)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = join(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

/* Likewise for the block. */
template <typename T, typename Join> __device__ T block_reduce(T value, Join join)
{
    __shared__ T of_warp[BLOCK / WARP];
    value = warp_reduce(value, join);
    if (blockDim.x == WARP)
        return value;
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warp[0];
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        value = join(value, of_warp[warp]);
    __syncthreads(); /* before the next call writes */
    return value;
}

template <typename T> __device__ T warp_sum(T value)
{
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T> __device__ T block_sum(T value)
{
    return block_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T> __device__ T block_max(T value)
{
    return block_reduce(value, [](T a, T b) { return a > b ? a : b; });
}

/* A sum over a grid takes two kernels: each block of the first stores a partial sum, and the second adds those. */
template <typename T> __device__ void store_partial(T *partials, T value)
{
    value = block_sum(value);
    if (threadIdx.x == 0)
        partials[blockIdx.x] = value;
}

template <typename T> __device__ T sum_partials(const T *partials, unsigned count)
{
    T sum = 0;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
        sum += partials[i];
    return block_sum(sum);
}

/* Sums over a flat_shape grid. Every thread calls add_to_totals, and the host then calls finish_totals. Sum number
 * `which` ends up in out[which]. */
struct Totals {
    real_t *out;
    void *partials;         /* scratch memory, with FLAT_BLOCKS_MAX for each sum */
    const StepState *state; /* optional: once it says diverged, `out` stays as it is */
};

template <typename Sum> __device__ void add_to_totals(Totals totals, int which, Sum value)
{
    if (gridDim.x > 1)
        return store_partial((Sum *)totals.partials + which * FLAT_BLOCKS_MAX, value);
    value = block_sum(value);
    if (threadIdx.x == 0)
        totals.out[which] = (real_t)value;
}

template <typename Sum> __global__ void totals_kernel(Totals totals, unsigned partials)
{
    if (totals.state && totals.state->diverged)
        return;
    Sum sum = sum_partials((const Sum *)totals.partials + blockIdx.x * FLAT_BLOCKS_MAX, partials);
    if (threadIdx.x == 0)
        totals.out[blockIdx.x] = (real_t)sum;
}

/* Adds up the partial sums of `count` totals. A grid of one block has already written them itself. */
static void finish_totals(const Ops *ops, SumSite site, LaunchShape shape, Totals totals, int count)
{
    unsigned partials = shape.grid.x;
    if (partials > 1)
        launch(ops, WITH_SUMS(ops, site, totals_kernel), block_per_row(count, (int)partials), totals, partials);
}

/* For a block that owns a row: overwrites x with exp(x - max x). Returns that maximum, and the sum of the results.
 * A thread touches only x[threadIdx.x + n · blockDim.x], so it can go on using those values with no barrier. */
template <typename Sum> __device__ real_t exponentiate(real_t *x, int count, real_t *total)
{
    real_t largest = -(real_t)INFINITY;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        largest = x[i] > largest ? x[i] : largest;
    largest = block_max(largest);
    Sum sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        x[i] = exp(x[i] - largest);
        sum += (Sum)x[i];
    }
    *total = (real_t)block_sum(sum);
    return largest;
}
