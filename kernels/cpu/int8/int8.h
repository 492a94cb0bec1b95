/* The ops of `--precision int8` in vector code. The folder is built in f32 for each instruction set, and gives exactly
 * the bits of kernels/plain/int8.c. Integer sums are the same in any order, so a kernel may take them as it likes.
 *
 *     dot.h        the instructions, and the words that they take
 *     pack.c       copies int8 tensors into words
 *     tile.c       the inner loop: a tile of sums in registers
 *     matmul.c     the three matmuls
 *     rounding.c   f32 to int8, by rows and by columns */
#pragma once

#include "kernels/cpu/int8/dot.h"

void install_int8_matmuls(Ops *ops);
void install_int8_rounding(Ops *ops);

/* In the words of kernels/cpu/simd/matmul.h, a panel is NR columns. A tile is MR rows of all its vectors where there
 * are 32 registers, and of half of them on AVX2, which has 16. */
enum { MR = 6, NR_VECTORS = 4, NR = NR_VECTORS * LANES, TILE_VECTORS = VEC_BYTES == 32 ? 2 : NR_VECTORS };

/* A word for each of NR columns: one step along the depth of a packed right operand, or one row's sums. */
typedef struct {
    VecBits part[NR_VECTORS];
} PanelWords;

/* Sums are made a chunk of rows at a time. A left operand that is stored transposed is packed in strips. */
enum { CHUNK_ROWS = 2 * MR, STRIP_ROWS = 4 * CHUNK_ROWS };

enum { BLOCK_WORDS = INT8_BLOCK_TOKENS / (HAS_DOT ? QUADS : PAIRS) };

typedef struct {
    int32_t sums[STRIP_ROWS]; /* of each row's values, if quads have an offset */
    int32_t words[BLOCK_WORDS][STRIP_ROWS];
} LeftStrip;

/* Packs the NR columns from `col` on of a right operand [K][N]. The second takes it stored as [N][K]. Words past either
 * edge hold anything: the left operand is 0 past K, and sums past N are not stored. */
void pack_panel(WordKind kind, Int8Tensor right, int col, PanelWords *panel);
void pack_panel_transposed(WordKind kind, Int8Tensor right, int col, PanelWords *panel);

/* Packs the STRIP_ROWS rows from `row` on of a left operand that is stored as [K][M], with K ≤ INT8_BLOCK_TOKENS. */
void pack_strip(Int8Tensor left, int row, LeftStrip *strip);

/* Copies whole lines of int8 to 16 bits, so that they can be read as pairs. */
void widen_lines(const int8_t *from, int count, int16_t *to);

/* At most CHUNK_ROWS rows of a left operand, as words. The steps are in bytes. */
typedef struct {
    const void *words;
    ptrdiff_t row_step, word_step;
    int count;
} LeftRows;

/* The top left corners of what a chunk's sums will be written to, and of a gate or residual if they meet one. */
typedef struct {
    const float *out, *operand;
    ptrdiff_t out_stride, operand_stride;
} Destination;

/* Sets the first `vectors` parts of sums [CHUNK_ROWS] to the rows' dot products of `depth` terms with a panel. */
void chunk_sums(WordKind kind, const LeftRows *left, const PanelWords *panel, int depth, int vectors,
                const Destination *to, PanelWords *sums);
