/* The ternary matmul y = x T with its tables in the L1 cache, for vectors of any width.
 *
 * Three inputs of a token, a triple, can add only 27 different sums t₀x₀ + t₁x₁ + t₂x₂ to an output. So we tabulate the
 * sums, and each output looks up its own by the code of its three weights, 9t₀ + 3t₁ + t₂ (see ternary.h). All tokens
 * meet the same weights, so lanes hold tokens, and a table entry is one cache line with that sum for MR tokens. A
 * lookup is then an ordinary load: one load and one add per vector, where a dense kernel needs three FMAs.
 *
 *     prepared byte    code    byte offset    one triple's table: 27 lines of 64 bytes
 *     8 · (code + 13)          8 · prepared   token 0     token 1     …   token MR - 1
 *           0          -13          0       [ -x₀-x₁-x₂ | -x₀-x₁-x₂ | … | -x₀-x₁-x₂ ]
 *           8          -12         64       [ -x₀-x₁    | -x₀-x₁    | … | -x₀-x₁    ]
 *           …
 *         104            0        832       [ 0         | 0         | … | 0         ]
 *           …
 *         208           13       1664       [ x₀+x₁+x₂  | x₀+x₁+x₂  | … | x₀+x₁+x₂  ]
 *
 * In the example of ternary.h, the codes 8 and -6 are prepared as 168 and 56: the bytes A8 38.
 *
 * Blocking (see matmul.h). A tile is MR tokens (16 in f32, 8 in f64) by NR outputs (8 on AVX-512, else 4). A block, the
 * depth that matmul.h calls KC, is at most 14 triples, whose tables take 24 kB. For each panel of MR tokens:
 *
 *     1. Pack x transposed, so that each input is one line.
 *     2. For each block, fill its tables; then each tile loads its sums, adds an entry per triple, and stores them.
 *     3. Unpack the sums, one line per output, into y through the epilogue.
 *
 * Layout. The prepared form is bytes [block][tile][triple of the block][NR outputs], so step 2 reads it straight
 * through. Scratch holds a block's tables, then the lines of the inputs, then the lines of the sums. */
#include "kernels/cpu/simd/ternary.h"

enum { LINE_VECTORS = 64 / VEC_BYTES, MR = LINE_VECTORS * LANES, NR = LINE_VECTORS == 1 ? 8 : 4, KC_TRIPLES = 14 };

/* A Line is one value for each of MR tokens. It is a cache line on every instruction set. */
typedef struct {
    Vec part[LINE_VECTORS];
} Line;

typedef struct {
    Line sum[27]; /* by code + 13 */
} TripleTable;

/* A prepared byte is an entry's offset in these units. Every offset then fits in a byte, and an x86 address can scale
 * an index by 8 at no cost. */
enum { OFFSET_UNIT = 8 };

static size_t prepared_size(int in, int out)
{
    return (size_t)divide_up(in, 3) * (size_t)round_up(out, NR);
}

static void prepare(TritView view, Range own, uint8_t *prepared)
{
    enum { STRIP = 64 }; /* outputs whose codes are computed together */
    int triples = divide_up(view.in, 3), block = balanced_block(triples, KC_TRIPLES), outputs = round_up(view.out, NR);
    for (int strip = 0; strip < outputs; strip += STRIP) {
        for (int triple = own.begin; triple < own.end; triple++) {
            int8_t codes[STRIP];
            uint8_t offsets[STRIP];
            triple_codes(view, triple, strip, STRIP, codes);
            for (int j = 0; j < STRIP; j++)
                offsets[j] = (uint8_t)((codes[j] + 13) * sizeof(Line) / OFFSET_UNIT);
            int first = triple / block * block, count = min_int(block, triples - first);
            uint8_t *to = prepared + (size_t)first * outputs + (triple - first) * NR;
            for (int j = 0; j < min_int(STRIP, outputs - strip); j += NR)
                memcpy(to + (strip + j) * count, offsets + j, NR);
        }
    }
}

/* Builds a triple's table from its three inputs: the 9 sums of the first two, each with -x₂, 0 and x₂. */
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

/* Adds `count` triples to the sums of NR outputs. `offsets` is [count][NR]. */
INLINE void run_tile(const TripleTable *tables, int count, const uint8_t *offsets, bool from_zero, Line *sums)
{
    Line sum[NR];
    unrolled_for (int j = 0; j < NR; j++)
        unrolled_for (int v = 0; v < LINE_VECTORS; v++)
            sum[j].part[v] = from_zero ? (Vec){0} : sums[j].part[v];
    for (const TripleTable *table = tables; table < tables + count; table++, offsets += NR) {
        uint64_t word = 0; /* one load for all NR offsets, since loads are the bottleneck */
        memcpy(&word, offsets, NR);
        unrolled_for (int j = 0; j < NR; j++, word >>= 8) {
            const Line *entry = (const Line *)((const char *)table + (size_t)(uint8_t)word * OFFSET_UNIT);
            unrolled_for (int v = 0; v < LINE_VECTORS; v++)
                sum[j].part[v] += entry->part[v];
        }
    }
    unrolled_for (int j = 0; j < NR; j++)
        unrolled_for (int v = 0; v < LINE_VECTORS; v++)
            sums[j].part[v] = sum[j].part[v];
}

/* Adds one block of triples to the sums of all outputs. It must not be inlined: GCC would run short of registers, and
 * load the word of offsets again for each output. */
__attribute__((noinline)) static void run_block(const uint8_t *offsets, const Line *inputs, int triples, bool from_zero,
                                                int outputs, TripleTable *tables, Line *sums)
{
    for (int i = 0; i < triples; i++)
        fill_table(inputs + 3 * i, &tables[i]);
    for (int j = 0; j < outputs; j += NR, offsets += triples * NR)
        run_tile(tables, triples, offsets, from_zero, sums + j);
}

/* Returns the lines to reserve for `width` inputs or outputs. The last triple may read two lines past the inputs. Tiles
 * and transposes work on whole groups of up to 16 lines, so the count is rounded up to a multiple of 16. */
static size_t padded_lines(int width)
{
    return (size_t)round_up(width + 2, 16);
}

static size_t scratch_size(int width)
{
    return sizeof(TripleTable[KC_TRIPLES]) + 2 * padded_lines(width) * sizeof(Line);
}

/* Does the whole matmul for at most MR tokens. */
static void run_panel(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    TripleTable *tables = scratch;
    Line *inputs = (Line *)(tables + KC_TRIPLES), *sums = inputs + padded_lines(x.cols);
    /* Zero what packing may not write: the last triple's overhang, and in a short panel the missing tokens' lanes.
     * Stale values there could be subnormal, which is slow. */
    int first_stale = x.rows < MR ? 0 : x.cols;
    memset(inputs + first_stale, 0, (size_t)(x.cols + 2 - first_stale) * sizeof(Line));
    pack_transposed(x, (real_t *)inputs, MR);

    int triples = divide_up(x.cols, 3), block = balanced_block(triples, KC_TRIPLES), outputs = round_up(y.cols, NR);
    int rows_ahead = divide_up(x.rows, divide_up(triples, block));
    for (int first = 0, row = 0; first < triples; first += block, row += rows_ahead) {
        /* Each block prefetches its share of the rows of this panel's output, and of the next panel's input. */
        if (HAS_SPARE_LOADS) {
            prefetch_tile((Tile){y, row, 0}, min_int(rows_ahead, x.rows - row), y.cols, &epilogue);
            prefetch_block(x, MR + row, min_int(rows_ahead, x.rows - row), 0, x.cols, TO_READ);
        }
        run_block(prepared + (size_t)first * outputs, inputs + 3 * first, min_int(block, triples - first), first == 0,
                  outputs, tables, sums);
    }
    unpack_transposed((real_t *)sums, MR, y, factor, &epilogue);
}

static void multiply(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch)
{
    for (int row = 0; row < x.rows; row += MR) {
        int rows = min_int(MR, x.rows - row);
        run_panel(prepared, tensor_rows(x, row, rows), tensor_rows(y, row, rows), factor,
                  epilogue_from_row(epilogue, row), scratch);
    }
}

const TernaryKernel ternary_in_cache = {MR, prepared_size, scratch_size, prepare, multiply};
