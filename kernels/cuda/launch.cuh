/* The one way to launch a kernel, and the grids that kernels use. A grid depends only on the operands' sizes and never
 * on the GPU, so the order of every sum is fixed too. */
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/device.h"

enum { WARP = 32, BLOCK = 256 };
constexpr unsigned WHOLE_WARP = 0xffffffff;

struct LaunchShape {
    dim3 grid;
    int threads; /* whole warps, in a kernel that reduces */
};

/* Queues a kernel on the stream. Does nothing for an empty grid, or after a failure. */
template <typename... Parameters, typename... Arguments>
static void launch(const Ops *ops, void (*kernel)(Parameters...), LaunchShape shape, Arguments... arguments)
{
    Device *device = device_of(ops);
    if (device->failure || shape.grid.x == 0 || shape.grid.y == 0)
        return;
    cudaLaunchConfig_t config = {shape.grid, dim3(shape.threads), 0, device->stream};
    note_cuda(device, "a kernel's launch", cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* A kernel that sums is a template on its accumulator's type. This picks the width that the table has for a site. */
#define WITH_SUMS(ops, site, kernel) ((ops)->sums[site] == SUM_F32 ? kernel<float> : kernel<double>)

static int threads_for(size_t values)
{
    return values < BLOCK ? round_up(max_int((int)values, 1), WARP) : BLOCK;
}

/* A block for each row, whose threads go along it together. */
static LaunchShape block_per_row(size_t rows, int cols)
{
    return {dim3((unsigned)rows), threads_for(cols)};
}

/* A thread for each value. The last threads of a row may lie past its end. */
static LaunchShape thread_per_value(int rows, int cols)
{
    return {dim3(rows, divide_up(cols, BLOCK)), threads_for(cols)};
}

__device__ static inline int own_row()
{
    return (int)blockIdx.x;
}

__device__ static inline int own_col()
{
    return (int)(blockIdx.y * blockDim.x + threadIdx.x);
}

/* For a flat array, which the whole grid strides through. */
enum { FLAT_VALUES_PER_BLOCK = 4 * BLOCK, FLAT_BLOCKS_MAX = 1024 };

static LaunchShape flat_shape(size_t count)
{
    size_t blocks = count ? (count - 1) / FLAT_VALUES_PER_BLOCK + 1 : 1;
    return {dim3(blocks < FLAT_BLOCKS_MAX ? (int)blocks : FLAT_BLOCKS_MAX), threads_for(count)};
}

__device__ static inline size_t flat_start()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ static inline size_t flat_step()
{
    return (size_t)gridDim.x * blockDim.x;
}
