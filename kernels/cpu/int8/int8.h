/* The ops of `--precision int8` in vector code. The folder is built in f32 for each instruction set, and gives exactly
 * the bits of kernels/plain/int8.c. Integer sums are the same in any order, so a kernel may take them as it likes.
 *
 *     dot.h        the instructions, and the words that they take
 *     pack.c       copies int8 tensors into words
 *     tile.h       the inner loop: a tile of sums in registers
 *     matmul.c     the three matmuls
 *     rounding.c   f32 to int8, by rows and by columns */
#pragma once

#include "kernels/cpu/int8/dot.h"

void install_int8_matmuls(Ops *ops);
void install_int8_rounding(Ops *ops);

/* A tile's shape, in the words of kernels/cpu/simd/matmul.h. Its sums take 24 of 32 registers, or 12 of 16. */
enum { MR = 6, NR_VECTORS = VEC_BYTES == 32 ? 2 : 4, NR = NR_VECTORS * LANES };

/* One step along the depth of a packed right operand: a word for each of NR columns. */
typedef struct {
    VecBits part[NR_VECTORS];
} PanelWords;

/* A left operand that was stored transposed is packed in strips of this many rows. */
enum { STRIP_ROWS = 48 };

typedef struct {
    int32_t sums[STRIP_ROWS]; /* of each row's values, if quads have an offset */
    int32_t words[INT8_BLOCK_TOKENS / (HAS_DOT ? QUADS : PAIRS)][STRIP_ROWS];
} LeftStrip;

/* Packs the NR columns from `col` on of a right operand [K][N]. The second takes it stored as [N][K]. Words past either
 * edge hold anything: the left operand is 0 past K, and sums past N are not stored. */
void pack_panel(Packing packing, Int8Tensor right, int col, PanelWords *panel);
void pack_panel_transposed(Packing packing, Int8Tensor right, int col, PanelWords *panel);

/* Packs the STRIP_ROWS rows from `row` on of a left operand that is stored as [K][M], with K ≤ INT8_BLOCK_TOKENS. */
void pack_strip(Int8Tensor left, int row, LeftStrip *strip);

/* Copies whole lines of int8 to 16 bits, so that they can be read as pairs. */
void widen_lines(const int8_t *from, int count, int16_t *to);
