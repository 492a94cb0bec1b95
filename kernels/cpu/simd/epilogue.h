/* A matmul's epilogue, applied to a tile of sums while it is still in registers. In order: multiply by the factor, add
 * the bias, ReLU, zero where the gate is not positive, and add the residual. All but the first are optional. */
#pragma once

#include "kernels/cpu/simd/prefetch.h"

typedef struct {
    Tensor out;
    int row, col; /* of the tile's top left corner in out */
} Tile;

/* Returns the epilogue for the part of the output that starts at `row`. */
static inline Epilogue epilogue_from_row(Epilogue epilogue, int row)
{
    if (epilogue.gate.data)
        epilogue.gate.data = tensor_row(epilogue.gate, row);
    if (epilogue.add.data)
        epilogue.add.data = tensor_row(epilogue.add, row);
    return epilogue;
}

/* EACH_SUM loops over the vectors of the tile's first `live_rows` rows. SUM is the current vector, AT its address in a
 * tensor, and LIVE_LANES how many of its lanes lie inside the tensor. Only a row's last vector may be partial. */
#define EACH_SUM()                                 \
    unrolled_for (int r = 0; r < rows; r++)        \
        unrolled_for (int v = 0; v < vectors; v++) \
            if (r < live_rows)
#define SUM sums[r * vectors + v]
#define AT(tensor) ((tensor).data + (tile.row + r) * (tensor).stride + tile.col + v * LANES)
#define LIVE_LANES (v < vectors - 1 ? LANES : last_lanes)

INLINE void epilogue_rows(Tile tile, Vec *sums, int rows, int vectors, int live_rows, int last_lanes, real_t factor,
                          const Epilogue *epilogue)
{
    EACH_SUM ()
        SUM *= factor;
    if (epilogue->bias)
        EACH_SUM ()
            SUM += vec_load(epilogue->bias + tile.col + v * LANES, LIVE_LANES);
    if (epilogue->relu)
        EACH_SUM ()
            SUM = vec_zero_where(SUM <= 0, SUM);
    if (epilogue->gate.data)
        EACH_SUM ()
            SUM = vec_zero_where(vec_load(AT(epilogue->gate), LIVE_LANES) <= 0, SUM);
    if (epilogue->add.data)
        EACH_SUM ()
            SUM += vec_load(AT(epilogue->add), LIVE_LANES);
    EACH_SUM ()
        vec_store(AT(tile.out), SUM, LIVE_LANES);
}

#undef EACH_SUM
#undef SUM
#undef AT
#undef LIVE_LANES

/* Stores epilogue(factor · sums) for sums [rows][vectors], clipped to the tensor's edges. Both sizes must be constants.
 * A whole tile gets its own copy of the code, with no edge tests. */
INLINE void epilogue_tile(Tile tile, Vec *sums, int rows, int vectors, real_t factor, const Epilogue *epilogue)
{
    int live_rows = tile.out.rows - tile.row, last_lanes = tile.out.cols - tile.col - (vectors - 1) * LANES;
    if (live_rows >= rows && last_lanes >= LANES)
        epilogue_rows(tile, sums, rows, vectors, rows, LANES, factor, epilogue);
    else
        epilogue_rows(tile, sums, rows, vectors, live_rows, last_lanes, factor, epilogue);
}

/* Prefetches the output, gate and residual that epilogue_tile will touch. */
INLINE void prefetch_tile(Tile tile, int rows, int cols, const Epilogue *epilogue)
{
    prefetch_block(tile.out, tile.row, rows, tile.col, cols, TO_WRITE);
    if (epilogue->gate.data)
        prefetch_block(epilogue->gate, tile.row, rows, tile.col, cols, TO_READ);
    if (epilogue->add.data)
        prefetch_block(epilogue->add, tile.row, rows, tile.col, cols, TO_READ);
}
