/* The end of every product: scale, bias, ReLU and residual, applied to a tile of sums while it is in registers. */
#pragma once

#include "kernels/cpu/simd/prefetch.h"

typedef struct {
    Tensor out;
    int row, col; /* of its corner */
} Tile;

static inline Epilogue epilogue_from_row(Epilogue epilogue, int row)
{
    if (epilogue.gate.data)
        epilogue.gate.data = tensor_row(epilogue.gate, row);
    if (epilogue.add.data)
        epilogue.add.data = tensor_row(epilogue.add, row);
    return epilogue;
}

/* Visits the sums of the tile's first `live_rows` rows. Only a row's last vector may have fewer than LANES left. */
#define EACH_SUM()                                 \
    unrolled_for (int r = 0; r < rows; r++)        \
        unrolled_for (int v = 0; v < vectors; v++) \
            if (r < live_rows)
#define SUM sums[r * vectors + v]
#define AT(tensor) ((tensor).data + (tile.row + r) * (tensor).stride + tile.col + v * LANES)
#define LEFT (v < vectors - 1 ? LANES : last_left)

INLINE void epilogue_rows(Tile tile, Vec *sums, int rows, int vectors, int live_rows, int last_left, real_t factor,
                        const Epilogue *epilogue)
{
    EACH_SUM ()
        SUM *= factor;
    if (epilogue->bias)
        EACH_SUM ()
            SUM += vec_load(epilogue->bias + tile.col + v * LANES, LEFT);
    if (epilogue->relu)
        EACH_SUM ()
            SUM = vec_zero_where(SUM <= 0, SUM);
    if (epilogue->gate.data)
        EACH_SUM ()
            SUM = vec_zero_where(vec_load(AT(epilogue->gate), LEFT) <= 0, SUM);
    if (epilogue->add.data)
        EACH_SUM ()
            SUM += vec_load(AT(epilogue->add), LEFT);
    EACH_SUM ()
        vec_store(AT(tile.out), SUM, LEFT);
}

#undef EACH_SUM
#undef SUM
#undef AT
#undef LEFT

/* Stores then(factor · sums), for rows × vectors sums, as far as the tensor reaches. Both sizes must be constants. */
INLINE void epilogue_tile(Tile tile, Vec *sums, int rows, int vectors, real_t factor, const Epilogue *epilogue)
{
    int live_rows = tile.out.rows - tile.row, last_left = tile.out.cols - tile.col - (vectors - 1) * LANES;
    if (live_rows >= rows && last_left >= LANES)
        epilogue_rows(tile, sums, rows, vectors, rows, LANES, factor, epilogue);
    else
        epilogue_rows(tile, sums, rows, vectors, live_rows, last_left, factor, epilogue);
}

/* Asks for all that epilogue_tile will touch. */
INLINE void prefetch_tile(Tile tile, int rows, int cols, const Epilogue *epilogue)
{
    prefetch_block(tile.out, tile.row, rows, tile.col, cols, TO_WRITE);
    if (epilogue->gate.data)
        prefetch_block(epilogue->gate, tile.row, rows, tile.col, cols, TO_READ);
    if (epilogue->add.data)
        prefetch_block(epilogue->add, tile.row, rows, tile.col, cols, TO_READ);
}
