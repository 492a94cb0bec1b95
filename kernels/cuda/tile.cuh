/* A tiled matmul, for what cuBLAS does not offer: attention, which is causal and batched over both windows and heads,
 * and sums of another width than real_t.
 *
 * A block of 128 threads computes one 32 × 32 tile of the output. It steps along the depth 32 at a time, and loads a
 * tile of each operand into shared memory, transposing it there if need be. Each thread keeps 4 × 2 sums in registers.
 *
 * Each output is one chain of fused multiply-adds, by rising index. Unlike the plain matmuls, this adds trits one at a
 * time, and does not round the sum at Accumulation.window_rows. */
#pragma once

#include "kernels/cuda/launch.cuh"

/* The threads lie in a grid of TILE_THREAD_ROWS × TILE_THREAD_COLS, which repeats over the tile. */
enum { TILE = 32, TILE_THREAD_ROWS = 8, TILE_THREAD_COLS = 16, TILE_THREADS = TILE_THREAD_ROWS * TILE_THREAD_COLS };

typedef real_t SharedTile[TILE][TILE + 1]; /* padded, so that a column lies in different banks */

/* blockIdx.x is the task. */
static LaunchShape tiles_of(int tasks, int rows, int cols)
{
    return {dim3(tasks, divide_up(rows, TILE), divide_up(cols, TILE)), TILE_THREADS};
}

__device__ static inline int tile_top()
{
    return (int)blockIdx.y * TILE;
}

__device__ static inline int tile_left()
{
    return (int)blockIdx.z * TILE;
}

/* Loads the tile at (top, left) of t or of its transpose, with 0 past the edges. A warp always reads along a stored
 * row. */
__device__ static inline void load_tile(SharedTile tile, Tensor t, bool transposed, int top, int left)
{
    int lane = threadIdx.x % TILE, col = (transposed ? top : left) + lane;
    for (int pass = 0; pass < TILE; pass += TILE_THREADS / TILE) {
        int line = pass + threadIdx.x / TILE, row = (transposed ? left : top) + line;
        real_t value = row < t.rows && col < t.cols ? tensor_row(t, row)[col] : 0;
        (transposed ? tile[lane][line] : tile[line][lane]) = value;
    }
}

/* Calls store(row, col, sum) for each entry of left · right within this block's tile. */
template <typename Sum, typename Store>
__device__ void multiply_tile(Tensor left, Tensor right, Transpose transpose, Store store)
{
    enum { ROWS = TILE / TILE_THREAD_ROWS, COLS = TILE / TILE_THREAD_COLS }; /* of one thread */
    __shared__ SharedTile left_tile, right_tile;
    bool left_transposed = transpose == TRANSPOSE_LEFT, right_transposed = transpose == TRANSPOSE_RIGHT;
    int depth = left_transposed ? left.rows : left.cols;
    int y = threadIdx.x / TILE_THREAD_COLS, x = threadIdx.x % TILE_THREAD_COLS;

    Sum sums[ROWS][COLS] = {};
    for (int start = 0; start < depth; start += TILE) {
        load_tile(left_tile, left, left_transposed, tile_top(), start);
        load_tile(right_tile, right, right_transposed, start, tile_left());
        __syncthreads();
        for (int k = 0; k < min_int(TILE, depth - start); k++)
            for (int i = 0; i < ROWS; i++)
                for (int j = 0; j < COLS; j++)
                    sums[i][j] = fma((Sum)left_tile[y + i * TILE_THREAD_ROWS][k],
                                     (Sum)right_tile[k][x + j * TILE_THREAD_COLS], sums[i][j]);
        __syncthreads();
    }

    int rows = left_transposed ? left.cols : left.rows, cols = right_transposed ? right.rows : right.cols;
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < COLS; j++) {
            int row = tile_top() + y + i * TILE_THREAD_ROWS, col = tile_left() + x + j * TILE_THREAD_COLS;
            if (row < rows && col < cols)
                store(row, col, (real_t)sums[i][j]);
        }
    }
}
