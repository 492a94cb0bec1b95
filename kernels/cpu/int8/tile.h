/* The inner loop of the int8 matmuls. At each step along the depth, a tile loads one row of the panel, broadcasts a
 * word of each of MR rows of the left operand, and takes MR × NR_VECTORS dot products. It is the tile of
 * kernels/cpu/simd/dense.c, with a word of 2 or 4 values in place of each float. */
#pragma once

#include "kernels/cpu/int8/int8.h"

/* MR rows of a left operand. */
typedef struct {
    const char *rows[MR]; /* each one's first word */
    ptrdiff_t step;       /* from a word to the next, in bytes */
    int32_t sums[MR];     /* of each one's values */
} LeftTile;

/* `packing` and `vectors`, the tile's width, must be constants, so that the sums stay in registers. */
INLINE void add_words(Packing packing, const LeftTile *left, const PanelWords *panel, Range depth, int vectors,
                      VecBits *sum)
{
#pragma GCC unroll 2
    for (ptrdiff_t k = depth.begin; k < depth.end; k++) {
        unrolled_for (int r = 0; r < MR; r++) {
            int32_t word;
            memcpy(&word, left->rows[r] + k * left->step, sizeof word);
            unrolled_for (int v = 0; v < vectors; v++) {
                VecBits a = (VecBits){0} + word, b = panel[k].part[v], s = sum[r * vectors + v];
                s = packing == PAIRS ? pair_dot(s, a, b) : HAS_DOT ? quad_dot(s, a, b) : trit_dot(s, a, b);
#if defined(VEC_REGISTER)
                /* Integer additions may be reordered, and the compiler would hold more terms than fit in registers. */
                __asm__("" : "+" VEC_REGISTER(s));
#endif
                sum[r * vectors + v] = s;
            }
        }
    }
}

/* Sets result [MR][vectors] to the sums over `depth` values, as floats. */
INLINE void tile_sums(Packing packing, const LeftTile *left, const PanelWords *panel, int depth, int vectors,
                      Vec *result)
{
    int words = divide_up(depth, (int)packing), offset = packing == QUADS ? QUAD_OFFSET : 0;
    VecBits sum[MR * NR_VECTORS];
    unrolled_for (int i = 0; i < MR * vectors; i++)
        sum[i] = (VecBits){0} - offset * left->sums[i / vectors];
    if (packing == PAIRS || HAS_DOT) {
        add_words(packing, left, panel, (Range){0, words}, vectors, sum);
    } else {
        for (int first = 0; first < words; first += NARROW_SUM_TERMS) {
            VecBits narrow[MR * NR_VECTORS];
            unrolled_for (int i = 0; i < MR * vectors; i++)
                narrow[i] = (VecBits){0};
            add_words(packing, left, panel, (Range){first, min_int(first + NARROW_SUM_TERMS, words)}, vectors, narrow);
            unrolled_for (int i = 0; i < MR * vectors; i++)
                sum[i] = add_narrow_sums(sum[i], narrow[i]);
        }
    }
    unrolled_for (int i = 0; i < MR * vectors; i++)
        result[i] = __builtin_convertvector(sum[i], Vec);
}
