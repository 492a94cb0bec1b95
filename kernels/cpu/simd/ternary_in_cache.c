/* Ternary products with tokens across the lanes. For each triple of inputs, a table in the L1 cache holds all 27 signed
 * sums, and an output then costs one load and one add for three weights. */
#include "kernels/cpu/simd/matmul.h"

/* One value for each token of a panel: a cache line, on every instruction set. */
enum { LINE_VECTORS = 64 / VEC_BYTES, PANEL_TOKENS = LINE_VECTORS * LANES };
typedef struct {
    Vec part[LINE_VECTORS];
} Line;

typedef struct {
    Line sum[27];
} TripleTable;

/* A tile's outputs stay in registers through a block of triples, whose tables must fit in the cache together. */
enum { TILE_OUTPUTS = LINE_VECTORS == 1 ? 8 : 4, BLOCK_TRIPLES = 14 };

/* The prepared form is one byte for each block, tile, triple and output, in that order: the table entry's offset in
 * units of 8 bytes, which an address can scale for free. */
enum { OFFSET_UNIT = 8 };

static size_t prepared_size(int in, int out)
{
    return (size_t)divide_up(in, 3) * (size_t)round_up(out, TILE_OUTPUTS);
}

static void prepare(TritView view, uint8_t *prepared)
{
    enum { STRIP = 64 };
    int triples = divide_up(view.in, 3), block = even_part(triples, BLOCK_TRIPLES),
        outputs = round_up(view.out, TILE_OUTPUTS);
#pragma omp for collapse(2) nowait
    for (int strip = 0; strip < outputs; strip += STRIP) {
        for (int triple = 0; triple < triples; triple++) {
            int8_t codes[STRIP];
            uint8_t offsets[STRIP];
            triple_codes(view, triple, strip, STRIP, codes);
            for (int j = 0; j < STRIP; j++)
                offsets[j] = (uint8_t)((codes[j] + 13) * sizeof(Line) / OFFSET_UNIT);
            int first = triple / block * block, count = min_int(block, triples - first);
            uint8_t *to = prepared + (size_t)first * outputs + (triple - first) * TILE_OUTPUTS;
            for (int j = 0; j < min_int(STRIP, outputs - strip); j += TILE_OUTPUTS)
                memcpy(to + (strip + j) * count, offsets + j, TILE_OUTPUTS);
        }
    }
}

static void fill_table(const Line x[3], TripleTable *table)
{
    unrolled_for (int v = 0; v < LINE_VECTORS; v++) {
        Vec a = x[0].part[v], b = x[1].part[v], c = x[2].part[v];
        Vec pairs[9] = {-a - b, -a, b - a, -b, {0}, b, a - b, a, a + b};
        unrolled_for (int i = 0; i < 9; i++) {
            table->sum[3 * i].part[v] = pairs[i] - c;
            table->sum[3 * i + 1].part[v] = pairs[i];
            table->sum[3 * i + 2].part[v] = pairs[i] + c;
        }
    }
}

INLINE void run_tile(const TripleTable *tables, int count, const uint8_t *offsets, bool from_zero, Line *sums)
{
    Line sum[TILE_OUTPUTS];
    unrolled_for (int j = 0; j < TILE_OUTPUTS; j++)
        unrolled_for (int v = 0; v < LINE_VECTORS; v++)
            sum[j].part[v] = from_zero ? (Vec){0} : sums[j].part[v];
    for (const TripleTable *table = tables; table < tables + count; table++, offsets += TILE_OUTPUTS) {
        uint64_t word = 0; /* one load for all the offsets, since the load ports are the limit */
        memcpy(&word, offsets, TILE_OUTPUTS);
        unrolled_for (int j = 0; j < TILE_OUTPUTS; j++, word >>= 8) {
            const Line *entry = (const Line *)((const char *)table + (size_t)(uint8_t)word * OFFSET_UNIT);
            unrolled_for (int v = 0; v < LINE_VECTORS; v++)
                sum[j].part[v] += entry->part[v];
        }
    }
    unrolled_for (int j = 0; j < TILE_OUTPUTS; j++)
        unrolled_for (int v = 0; v < LINE_VECTORS; v++)
            sums[j].part[v] = sum[j].part[v];
}

/* Inlined, it runs short of registers, and GCC then loads the word of offsets again for each one. */
__attribute__((noinline)) static void run_block(const uint8_t *offsets, const Line *inputs, int triples, bool from_zero,
                                                int outputs, TripleTable *tables, Line *sums)
{
    for (int i = 0; i < triples; i++)
        fill_table(inputs + 3 * i, &tables[i]);
    for (int j = 0; j < outputs; j += TILE_OUTPUTS, offsets += triples * TILE_OUTPUTS)
        run_tile(tables, triples, offsets, from_zero, sums + j);
}

/* Room for a last triple, a last tile and a last square that overhang. */
static size_t padded_lines(int width)
{
    return (size_t)round_up(width + 2, 16);
}

static size_t scratch_size(int width)
{
    return sizeof(TripleTable[BLOCK_TRIPLES]) + 2 * padded_lines(width) * sizeof(Line);
}

static void run_panel(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    TripleTable *tables = scratch;
    Line *inputs = (Line *)(tables + BLOCK_TRIPLES), *sums = inputs + padded_lines(x.cols);
    int first_stale = x.rows < PANEL_TOKENS ? 0 : x.cols; /* stale lanes could be subnormal, and so slow */
    memset(inputs + first_stale, 0, (size_t)(x.cols + 2 - first_stale) * sizeof(Line));
    transpose_into(x, (real_t *)inputs, PANEL_TOKENS);

    int triples = divide_up(x.cols, 3), block = even_part(triples, BLOCK_TRIPLES),
        outputs = round_up(y.cols, TILE_OUTPUTS);
    int rows_ahead = divide_up(x.rows, divide_up(triples, block));
    for (int first = 0, row = 0; first < triples; first += block, row += rows_ahead) {
        /* Each block asks for some rows of this panel's output, and of the next one's input. */
        prefetch_tile((Tile){y, row, 0}, min_int(rows_ahead, x.rows - row), y.cols, &epilogue);
        prefetch_block(x, PANEL_TOKENS + row, min_int(rows_ahead, x.rows - row), 0, x.cols, TO_READ);
        run_block(prepared + (size_t)first * outputs, inputs + 3 * first, min_int(block, triples - first), first == 0,
                  outputs, tables, sums);
    }
    transpose_from((real_t *)sums, PANEL_TOKENS, y, factor, &epilogue);
}

static void apply(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    for (int row = 0; row < x.rows; row += PANEL_TOKENS) {
        int rows = min_int(PANEL_TOKENS, x.rows - row);
        run_panel(prepared, tensor_rows(x, row, rows), tensor_rows(y, row, rows), factor, epilogue_from_row(epilogue, row),
                  scratch);
    }
}

const TernaryKernel ternary_in_cache = {PANEL_TOKENS, prepared_size, scratch_size, prepare, apply};
