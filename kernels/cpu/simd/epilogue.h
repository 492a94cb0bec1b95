/* The end of every product: scale, bias, ReLU and residual, applied to a tile of sums while it is in registers. */
#pragma once

#include "kernels/cpu/simd/prefetch.h"

typedef struct {
    Tensor out;
    int row, col; /* of its corner */
} Tile;

static inline Then then_from_row(Then then, int row)
{
    if (then.gate.data)
        then.gate.data = tensor_row(then.gate, row);
    if (then.add.data)
        then.add.data = tensor_row(then.add, row);
    return then;
}

/* Visits the sums of the tile's first `live_rows` rows. Only a row's last vector may have fewer than LANES left. */
#define EACH_SUM()                                 \
    unrolled_for (int r = 0; r < rows; r++)        \
        unrolled_for (int v = 0; v < vectors; v++) \
            if (r < live_rows)
#define SUM sums[r * vectors + v]
#define AT(tensor) ((tensor).data + (tile.row + r) * (tensor).stride + tile.col + v * LANES)
#define LEFT (v < vectors - 1 ? LANES : last_left)

INLINE void finish_rows(Tile tile, Vec *sums, int rows, int vectors, int live_rows, int last_left, real_t factor,
                        const Then *then)
{
    EACH_SUM ()
        SUM *= factor;
    if (then->bias)
        EACH_SUM ()
            SUM += vec_load(then->bias + tile.col + v * LANES, LEFT);
    if (then->relu)
        EACH_SUM ()
            SUM = vec_zero_where(SUM <= 0, SUM);
    if (then->gate.data)
        EACH_SUM ()
            SUM = vec_zero_where(vec_load(AT(then->gate), LEFT) <= 0, SUM);
    if (then->add.data)
        EACH_SUM ()
            SUM += vec_load(AT(then->add), LEFT);
    EACH_SUM ()
        vec_store(AT(tile.out), SUM, LEFT);
}

#undef EACH_SUM
#undef SUM
#undef AT
#undef LEFT

/* Stores then(factor · sums), for rows × vectors sums, as far as the tensor reaches. Both sizes must be constants. */
INLINE void finish_tile(Tile tile, Vec *sums, int rows, int vectors, real_t factor, const Then *then)
{
    int live_rows = tile.out.rows - tile.row, last_left = tile.out.cols - tile.col - (vectors - 1) * LANES;
    if (live_rows >= rows && last_left >= LANES)
        finish_rows(tile, sums, rows, vectors, rows, LANES, factor, then);
    else
        finish_rows(tile, sums, rows, vectors, live_rows, last_left, factor, then);
}

/* Asks for all that finish_tile will touch. */
INLINE void prefetch_tile(Tile tile, int rows, int cols, const Then *then)
{
    prefetch_block(tile.out, tile.row, rows, tile.col, cols, TO_WRITE);
    if (then->gate.data)
        prefetch_block(then->gate, tile.row, rows, tile.col, cols, TO_READ);
    if (then->add.data)
        prefetch_block(then->add, tile.row, rows, tile.col, cols, TO_READ);
}
