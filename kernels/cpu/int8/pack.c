/* Copies int8 tensors into the words that dot.h takes: each word has 2 or 4 consecutive values along the depth, k.
 *
 *     stored [K][N]    a₀ b₀ c₀ …        packed    [a₀a₁a₂a₃] [b₀b₁b₂b₃] [c₀c₁c₂c₃] …
 *                      a₁ b₁ c₁ …                  [a₄a₅a₆a₇] [b₄b₅b₆b₇] [c₄c₅c₆c₇] …
 *                      …
 *
 * So rows that are stored along k are interleaved. Those of a transposed operand are words already, and are transposed
 * as words. Most loops over bytes are left for the compiler to vectorize. */
#include "kernels/cpu/int8/int8.h"
#include "kernels/cpu/simd/prefetch.h"

typedef uint8_t Bytes __attribute__((vector_size(VEC_BYTES)));

INLINE VecBits load_quads(const int8_t *from, int offset)
{
    Bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (VecBits)(bytes + (uint8_t)offset);
}

/* `width` must be a constant, and a multiple of LANES. It may read a whole line of each row. */
INLINE void interleave_quads(const int8_t *const rows[QUADS], int width, int offset, uint8_t *restrict to)
{
#if defined(X86)
    /* From the plain loop, GCC makes twice as many shuffles. */
    unrolled_for (int col = 0; col < width; col += VEC_BYTES) {
        VecBits in[QUADS], pairs[QUADS];
        unrolled_for (int i = 0; i < QUADS; i++)
            in[i] = transposed_words(load_quads(rows[i] + col, offset), GROUP_LANES);
        unrolled_for (int i = 0; i < QUADS; i += 2) {
            pairs[i] = (VecBits)X86(unpacklo_epi8)(AS_X86(in[i]), AS_X86(in[i + 1]));
            pairs[i + 1] = (VecBits)X86(unpackhi_epi8)(AS_X86(in[i]), AS_X86(in[i + 1]));
        }
        unrolled_for (int i = 0; i < QUADS; i++) {
            VecBits a = pairs[i / 2], b = pairs[i / 2 + 2];
            VecBits quads = (VecBits)(i % 2 ? X86(unpackhi_epi16)(AS_X86(a), AS_X86(b))
                                            : X86(unpacklo_epi16)(AS_X86(a), AS_X86(b)));
            if (col + i * LANES < width)
                memcpy(to + QUADS * (col + i * LANES), &quads, sizeof quads);
        }
    }
#else
    const int8_t *restrict a = rows[0], *restrict b = rows[1], *restrict c = rows[2], *restrict d = rows[3];
#pragma omp simd
    for (int i = 0; i < width; i++) {
        to[4 * i] = (uint8_t)(a[i] + offset);
        to[4 * i + 1] = (uint8_t)(b[i] + offset);
        to[4 * i + 2] = (uint8_t)(c[i] + offset);
        to[4 * i + 3] = (uint8_t)(d[i] + offset);
    }
#endif
}

typedef int16_t AnyShort __attribute__((may_alias));

INLINE void interleave_pairs(const int8_t *const rows[PAIRS], int width, AnyShort *restrict to)
{
    const int8_t *restrict a = rows[0], *restrict b = rows[1];
#pragma omp simd
    for (int i = 0; i < width; i++) {
        to[2 * i] = (int16_t)a[i];
        to[2 * i + 1] = (int16_t)b[i];
    }
}

/* Packs `width` columns from `col` on, into a row of as many words for each step along the depth. Values past the last
 * row count as 0. */
INLINE void interleave(WordKind kind, Int8Tensor from, int col, int width, int offset, void *to)
{
    static const int8_t zeros[INT8_LINE] = {0};
    for (int k = 0; k < from.rows; k += (int)kind, to = (int32_t *)to + width) {
        const int8_t *rows[QUADS];
        unrolled_for (int i = 0; i < QUADS; i++)
            rows[i] = k + i < from.rows ? int8_row(from, k + i) + col : zeros;
        unrolled_for (int i = 0; i < (int)kind; i++)
            prefetch_bytes(rows[i], INT8_LINE + width - 1, TO_READ); /* for a later call */
        if (kind == QUADS)
            interleave_quads(rows, width, offset, to);
        else
            interleave_pairs(rows, width, to);
    }
}

void pack_panel(WordKind kind, Int8Tensor right, int col, PanelWords *panel)
{
    if (kind == QUADS)
        interleave(QUADS, right, col, NR, QUAD_OFFSET, panel);
    else
        interleave(PAIRS, right, col, NR, 0, panel);
}

void pack_strip(Int8Tensor left, int row, LeftStrip *strip)
{
    interleave(word_kind_for(false), left, row, STRIP_ROWS, 0, strip->words);
    for (int r = 0; HAS_DOT && QUAD_OFFSET > 0 && r < STRIP_ROWS; r += LANES) {
        VecBits sums = {0}, words, ones = sums + 0x01010101;
        for (int k = 0; k < divide_up(left.rows, QUADS); k++) {
            memcpy(&words, &strip->words[k][r], sizeof words);
            sums = quad_dot(sums, words, ones);
        }
        memcpy(&strip->sums[r], &sums, sizeof sums);
    }
}

/* Reads LANES words' values from one row. */
INLINE Vec load_words(WordKind kind, const int8_t *from)
{
    if (kind == QUADS)
        return (Vec)load_quads(from, QUAD_OFFSET);
    Shorts shorts = {0};
    unrolled_for (int i = 0; i < PAIRS * LANES; i++)
        shorts[i] = (int16_t)from[i];
    return (Vec)shorts;
}

/* Goes by squares of LANES × LANES words, so the panel needs room for a multiple of LANES steps. */
INLINE void transpose_words(WordKind kind, Int8Tensor right, int col, PanelWords *panel)
{
    for (int v = 0; v < NR_VECTORS && col < right.rows; v++, col += LANES) {
        const int8_t *rows[LANES];
        unrolled_for (int i = 0; i < LANES; i++)
            rows[i] = int8_row(right, min_int(col + i, right.rows - 1));
        for (int k = 0; k * (int)kind < right.cols; k += LANES) {
            Vec square[LANES];
            unrolled_for (int i = 0; i < LANES; i++)
                square[i] = load_words(kind, rows[i] + k * (int)kind);
            vec_transpose(square);
            unrolled_for (int i = 0; i < LANES; i++)
                panel[k + i].part[v] = (VecBits)square[i];
        }
    }
}

void pack_panel_transposed(WordKind kind, Int8Tensor right, int col, PanelWords *panel)
{
    if (kind == QUADS)
        transpose_words(QUADS, right, col, panel);
    else
        transpose_words(PAIRS, right, col, panel);
}

void widen_lines(const int8_t *restrict from, int count, int16_t *restrict to)
{
    for (int i = 0; i < round_up(count, INT8_LINE); i++)
        to[i] = (int16_t)from[i];
}
