/* The ternary matmul y = x T with its table in a register, for vectors of 16 floats.
 *
 * Three inputs of a token, a triple, can add only 27 different sums t₀x₀ + t₁x₁ + t₂x₂ to an output. So we tabulate the
 * sums, and each output looks up its own by the code of its three weights, 9t₀ + 3t₁ + t₂ (see ternary.h). Negating a
 * code negates its sum, so the 14 sums of codes 0 … 13 are enough, and they fit in one register:
 *
 *     lane    0   1    2       3    4       5          6       …   13         14   15
 *     table   0   x₂   x₁-x₂   x₁   x₁+x₂   x₀-x₁-x₂   x₀-x₁   …   x₀+x₁+x₂   unused
 *
 * One permute looks up |code| for 16 outputs, and one FMA by ±1 applies the signs and adds the results to their sums.
 * That is two instructions for 48 weights, where a dense kernel needs three. Loading the codes and making the signs
 * take two more, but the MR tokens of a tile share those.
 *
 * Blocking (see matmul.h). A tile is MR = 5 tokens by NR = 64 outputs: 20 registers of sums, and 5 of tables. It runs
 * the whole depth as one block. The first tile of each MR tokens builds their tables, and leaves them in scratch, as
 * [triple][MR] vectors, for the other tiles.
 *
 * Layout. The prepared form is [tile of NR outputs][triple] Lookups, of 68 bytes each. The permute reads bits 0-3 of
 * each 32-bit lane, and a float's sign is bit 31. The bits between are ignored, so the tile's four vectors of outputs
 * can overlap in the same bytes. Lane l of vector v is output 16v + l; its |code| is in byte 4l + v, and its sign is
 * three bytes later:
 *
 *     byte                          0    1    2    3    4    5    6    7    8   …   63   64   65   66
 *     bits 0-3: |code| of output    0   16   32   48    1   17   33   49    2   …   63    -    -    -
 *     bit 7:    sign of output      -    -    -    0   16   32   48    1   17   …   15   31   47   63
 *     load at byte 0 (v = 0)      [ lane 0: output 0 ][ lane 1: output 1 ][ …
 *     load at byte 1 (v = 1)           [ lane 0: output 16][ lane 1: output 17][ …
 *
 * So one unaligned, little-endian load at byte v gives both the permute's indices and the signs of vector v.
 *
 * In the example of ternary.h, outputs 0 and 1 have the codes 8 and -6, so the bytes begin 08 00 00 00 06 00 00 80. */
#include "kernels/cpu/simd/ternary.h"

enum { MR = 5, NR_VECTORS = 4, NR = NR_VECTORS * LANES };

/* The codes of one triple for one tile's outputs, as pictured above. The last byte is padding. */
typedef struct {
    uint8_t bytes[NR + 4];
} Lookup;

static size_t prepared_size(int in, int out)
{
    return (size_t)divide_up(out, NR) * (size_t)divide_up(in, 3) * sizeof(Lookup);
}

static void prepare(TritView view, Range own, uint8_t *prepared)
{
    int triples = divide_up(view.in, 3);
    for (int tile = 0; tile < divide_up(view.out, NR); tile++) {
        for (int triple = own.begin; triple < own.end; triple++) {
            /* `slots` holds the codes in the order of their bytes, after three zeros. A sign lies three bytes after its
             * magnitude, so byte i takes the magnitude of slots[3 + i] and the sign of slots[i]. */
            int8_t codes[NR], slots[3 + sizeof(Lookup)] = {0};
            triple_codes(view, triple, tile * NR, NR, codes);
            for (int lane = 0; lane < LANES; lane++)
                unrolled_for (int v = 0; v < NR_VECTORS; v++)
                    slots[3 + lane * NR_VECTORS + v] = codes[v * LANES + lane];
            Lookup *lookup = (Lookup *)prepared + (size_t)tile * triples + triple;
            for (size_t i = 0; i < sizeof(Lookup); i++)
                lookup->bytes[i] = (uint8_t)((slots[3 + i] < 0 ? -slots[3 + i] : slots[3 + i]) | (slots[i] & 0x80));
        }
    }
}

/* Returns a triple's table: lane c is the sum whose code is c. Multiplying by a trit is exact, so the FMAs round only
 * as the plain additions do. */
INLINE Vec table_of(real_t x0, real_t x1, real_t x2)
{
    static const real_t trits[3][16] = {{0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1},
                                        {0, 0, 1, 1, 1, -1, -1, -1, 0, 0, 0, 1, 1, 1},
                                        {0, 1, -1, 0, 1, -1, 0, 1, -1, 0, 1, -1, 0, 1}};
    Vec pair = vec_fma(vec_load(trits[1], LANES), vec_splat(x1), vec_load(trits[0], LANES) * x0);
    return vec_fma(vec_load(trits[2], LANES), vec_splat(x2), pair);
}

/* Adds one triple's terms to a tile's sums, [MR][vectors]. `sign` is ±1: each lane's top bit, put on 1.0. */
INLINE void add_triple(const Lookup *lookup, const Vec tables[MR], int vectors, Vec *sum)
{
    unrolled_for (int v = 0; v < vectors; v++) {
        VecBits entries;
        memcpy(&entries, lookup->bytes + v, sizeof entries);
        Vec sign = (Vec)((entries & (VecBits)vec_splat(-(real_t)0)) | (VecBits)vec_splat(1));
        unrolled_for (int r = 0; r < MR; r++)
            sum[r * vectors + v] = vec_fma(sign, vec_lookup(tables[r], entries), sum[r * vectors + v]);
    }
}

/* Adds every triple to the first tile of MR tokens, and stores their tables as it goes. Building tables here uses
 * arithmetic units that the permutes leave idle. Rows past the end of x repeat its last row, and are not stored in
 * y. */
INLINE void add_while_filling(const Lookup *lookup, Tensor x, int row, Vec *tables, int vectors, Vec *sum)
{
    const real_t *in[MR];
    unrolled_for (int r = 0; r < MR; r++)
        in[r] = tensor_row(x, min_int(row + r, x.rows - 1));
    ptrdiff_t i = 0;
    for (; i + 3 <= x.cols; i += 3, lookup++, tables += MR) {
        unrolled_for (int r = 0; r < MR; r++)
            tables[r] = table_of(in[r][i], in[r][i + 1], in[r][i + 2]);
        add_triple(lookup, tables, vectors, sum);
    }
    if (i < x.cols) { /* a last triple of one or two inputs */
        unrolled_for (int r = 0; r < MR; r++)
            tables[r] = table_of(in[r][i], i + 1 < x.cols ? in[r][i + 1] : 0, 0);
        add_triple(lookup, tables, vectors, sum);
    }
}

/* Computes and stores one tile. `vectors` is its width, and must be a constant so that the sums stay in registers. */
INLINE void run_tile(const Lookup *lookups, Tensor x, Vec *tables, Tile tile, int vectors, real_t factor,
                     const Epilogue *epilogue)
{
    Vec sum[MR * NR_VECTORS];
    unrolled_for (int i = 0; i < MR * vectors; i++)
        sum[i] = (Vec){0};
    prefetch_tile(tile, MR, vectors * LANES, epilogue);
    if (tile.col == 0)
        add_while_filling(lookups, x, tile.row, tables, vectors, sum);
    else
        for (const Lookup *lookup = lookups; lookup < lookups + divide_up(x.cols, 3); lookup++, tables += MR)
            add_triple(lookup, tables, vectors, sum);
    epilogue_tile(tile, sum, MR, vectors, factor, epilogue);
}

static size_t scratch_size(int width)
{
    return (size_t)divide_up(width, 3) * sizeof(Vec[MR]);
}

static void multiply(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    int triples = divide_up(x.cols, 3), cols_ahead = round_up(divide_up(x.cols, divide_up(y.cols, NR)), LINE_VALUES);
    for (int row = 0; row < x.rows; row += MR) {
        const Lookup *lookups = (const Lookup *)prepared;
        for (int col = 0, ahead = 0; col < y.cols; col += NR, lookups += triples, ahead += cols_ahead) {
            /* Each tile prefetches its share of the columns of the next MR tokens. */
            prefetch_block(x, row + MR, MR, ahead, min_int(cols_ahead, x.cols - ahead), TO_READ);
            Tile tile = {y, row, col};
            int vectors = divide_up(y.cols - col, LANES);
            if (vectors >= NR_VECTORS)
                run_tile(lookups, x, scratch, tile, NR_VECTORS, factor, &epilogue);
            else /* a narrow last tile; the unrolled loop makes its width a constant */
                unrolled_for (int few = 1; few < NR_VECTORS; few++)
                    if (vectors == few)
                        run_tile(lookups, x, scratch, tile, few, factor, &epilogue);
        }
    }
}

const TernaryKernel ternary_in_register = {MR, prepared_size, scratch_size, prepare, multiply};
