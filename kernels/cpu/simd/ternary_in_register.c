/* Ternary products with outputs across the lanes. Up to sign, a triple of inputs has 14 sums, so where a vector has 16
 * lanes one register holds a token's table, and a permute looks up 16 outputs at once. */
#include "kernels/cpu/simd/matmul.h"

enum { TILE_ROWS = 5, TILE_VECTORS = 4, TILE_COLS = TILE_VECTORS * LANES };

/* What a tile needs for one triple. A vector loaded from byte v holds, in each 32-bit lane, the table entry for that
 * lane of output vector v in its low bits, and the entry's sign in its top bit. */
typedef struct {
    uint8_t bytes[TILE_COLS + 4];
} Lookup;

static size_t prepared_size(int in, int out)
{
    return (size_t)divide_up(out, TILE_COLS) * (size_t)divide_up(in, 3) * sizeof(Lookup);
}

static void prepare(TritView view, uint8_t *prepared)
{
    int triples = divide_up(view.in, 3);
#pragma omp for collapse(2) nowait
    for (int tile = 0; tile < divide_up(view.out, TILE_COLS); tile++) {
        for (int triple = 0; triple < triples; triple++) {
            int8_t codes[TILE_COLS], woven[3 + sizeof(Lookup)] = {0};
            triple_codes(view, triple, tile * TILE_COLS, TILE_COLS, codes);
            for (int lane = 0; lane < LANES; lane++)
                unrolled_for (int v = 0; v < TILE_VECTORS; v++)
                    woven[3 + lane * TILE_VECTORS + v] = codes[v * LANES + lane];
            Lookup *lookup = (Lookup *)prepared + (size_t)tile * triples + triple;
            for (size_t i = 0; i < sizeof(Lookup); i++)
                lookup->bytes[i] = (uint8_t)((woven[3 + i] < 0 ? -woven[3 + i] : woven[3 + i]) | (woven[i] & 0x80));
        }
    }
}

/* Lane c is the sum whose code is c. Products with a trit are exact, so fusing them changes nothing. */
INLINE Vec table_of(real_t x0, real_t x1, real_t x2)
{
    static const real_t trits[3][16] = {{0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1},
                                        {0, 0, 1, 1, 1, -1, -1, -1, 0, 0, 0, 1, 1, 1},
                                        {0, 1, -1, 0, 1, -1, 0, 1, -1, 0, 1, -1, 0, 1}};
    Vec pair = vec_fma(vec_load(trits[1], LANES), vec_all(x1), vec_load(trits[0], LANES) * x0);
    return vec_fma(vec_load(trits[2], LANES), vec_all(x2), pair);
}

/* One triple's terms, for every sum of a tile. */
INLINE void add_triple(const Lookup *lookup, const Vec tables[TILE_ROWS], int vectors, Vec *sum)
{
    unrolled_for (int v = 0; v < vectors; v++) {
        VecBits entries;
        memcpy(&entries, lookup->bytes + v, sizeof entries);
        Vec sign = (Vec)((entries & (VecBits)vec_all(-(real_t)0)) | (VecBits)vec_all(1));
        unrolled_for (int r = 0; r < TILE_ROWS; r++)
            sum[r * vectors + v] = vec_fma(sign, vec_lookup(tables[r], entries), sum[r * vectors + v]);
    }
}

/* A row's first tile fills its tables, triples × TILE_ROWS, in time that the permutes leave idle. Rows past the end
 * repeat the last one. */
INLINE void add_while_filling(const Lookup *lookup, Tensor x, int row, Vec *tables, int vectors, Vec *sum)
{
    const real_t *in[TILE_ROWS];
    unrolled_for (int r = 0; r < TILE_ROWS; r++)
        in[r] = tensor_row(x, min_int(row + r, x.rows - 1));
    ptrdiff_t i = 0;
    for (; i + 3 <= x.cols; i += 3, lookup++, tables += TILE_ROWS) {
        unrolled_for (int r = 0; r < TILE_ROWS; r++)
            tables[r] = table_of(in[r][i], in[r][i + 1], in[r][i + 2]);
        add_triple(lookup, tables, vectors, sum);
    }
    if (i < x.cols) {
        unrolled_for (int r = 0; r < TILE_ROWS; r++)
            tables[r] = table_of(in[r][i], i + 1 < x.cols ? in[r][i + 1] : 0, 0);
        add_triple(lookup, tables, vectors, sum);
    }
}

INLINE void run_tile(const Lookup *lookups, Tensor x, Vec *tables, Tile tile, int vectors, real_t factor,
                     const Epilogue *epilogue)
{
    Vec sum[TILE_ROWS * TILE_VECTORS];
    unrolled_for (int i = 0; i < TILE_ROWS * vectors; i++)
        sum[i] = (Vec){0};
    prefetch_tile(tile, TILE_ROWS, vectors * LANES, epilogue);
    if (tile.col == 0)
        add_while_filling(lookups, x, tile.row, tables, vectors, sum);
    else
        for (const Lookup *lookup = lookups; lookup < lookups + divide_up(x.cols, 3); lookup++, tables += TILE_ROWS)
            add_triple(lookup, tables, vectors, sum);
    epilogue_tile(tile, sum, TILE_ROWS, vectors, factor, epilogue);
}

static size_t scratch_size(int width)
{
    return (size_t)divide_up(width, 3) * sizeof(Vec[TILE_ROWS]);
}

static void apply(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    int triples = divide_up(x.cols, 3),
        cols_ahead = round_up(divide_up(x.cols, divide_up(y.cols, TILE_COLS)), LINE_VALUES);
    for (int row = 0; row < x.rows; row += TILE_ROWS) {
        const Lookup *lookups = (const Lookup *)prepared;
        for (int col = 0, ahead = 0; col < y.cols; col += TILE_COLS, lookups += triples, ahead += cols_ahead) {
            /* Each tile asks for some columns of the next rows' input. */
            prefetch_block(x, row + TILE_ROWS, TILE_ROWS, ahead, min_int(cols_ahead, x.cols - ahead), TO_READ);
            Tile tile = {y, row, col};
            int vectors = divide_up(y.cols - col, LANES);
            if (vectors >= TILE_VECTORS)
                run_tile(lookups, x, scratch, tile, TILE_VECTORS, factor, &epilogue);
            else
                unrolled_for (int few = 1; few < TILE_VECTORS; few++)
                    if (vectors == few)
                        run_tile(lookups, x, scratch, tile, few, factor, &epilogue);
        }
    }
}

const TernaryKernel ternary_in_register = {TILE_ROWS, prepared_size, scratch_size, prepare, apply};
