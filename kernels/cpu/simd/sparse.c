/* Weight gradients in which ReLU has zeroed about half of one operand. For each of its columns, a "unit", only the
 * tokens with a value other than 0 add their row of the dense operand. The terms left out are exactly 0. */
#include "kernels/cpu/simd/matmul.h"

/* A block of the dense operand stays in the L1 cache while the units' sums pass by, a group at a time. */
enum { PANEL_VECTORS = 8, PANEL_COLS = PANEL_VECTORS * LANES, BLOCK_TOKENS = 64, GROUP_UNITS = LINE_VALUES };
enum { MOST_UNITS = 384 }; /* at once, so that their sums stay in the L2 cache */

typedef struct {
    Vec part[PANEL_VECTORS];
} SparsePanelRow;

/* One panel of the dense operand, against some of the units. */
typedef struct {
    Tensor sparse, dense;
    Tensor out; /* a row for each unit, or else a column */
    bool by_column, accumulate;
    real_t factor;
    SparsePanelRow *block, *sums;
} Panel;

size_t sparse_scratch_size(void)
{
    return sizeof(SparsePanelRow[BLOCK_TOKENS + MOST_UNITS]);
}

static Tensor group_out(const Panel *p, int first)
{
    int units = min_int(GROUP_UNITS, p->sparse.cols - first);
    return p->by_column ? tensor_cols(p->out, first, units) : tensor_rows(p->out, first, units);
}

static void load_sums(const Panel *p, int first)
{
    if (!p->accumulate || p->dense.cols <= PANEL_COLS - LANES) /* stale vectors could be subnormal, and so slow */
        memset(&p->sums[first], 0, sizeof(SparsePanelRow[GROUP_UNITS]));
    if (p->accumulate)
        (p->by_column ? transpose_into : copy_into)(group_out(p, first), (real_t *)&p->sums[first], PANEL_COLS);
}

static void store_sums(const Panel *p, int first)
{
    (p->by_column ? transpose_from : copy_from)((real_t *)&p->sums[first], PANEL_COLS, group_out(p, first), p->factor,
                                                &(Epilogue){0});
}

/* Bit t of a unit's mask says that token t's value is not 0. */
INLINE void find_tokens(Tensor values, uint64_t masks[GROUP_UNITS])
{
    enum { BITS = 32 };
    typedef BY_PRECISION(uint32_t, uint64_t) Bits __attribute__((vector_size(VEC_BYTES)));
    memset(masks, 0, sizeof(uint64_t[GROUP_UNITS]));
    for (int unit = 0; unit < values.cols; unit += LANES) {
        for (int first = 0; first < values.rows; first += BITS) {
            Bits bits = {0};
            for (int t = min_int(first + BITS, values.rows) - 1; t >= first; t--)
                bits = bits + bits - (Bits)(vec_load(tensor_row(values, t) + unit, values.cols - unit) != 0);
            for (int i = 0; i < LANES; i++)
                masks[unit + i] |= (uint64_t)bits[i] << first;
        }
    }
}

INLINE void add_tokens(const real_t *values, ptrdiff_t stride, uint64_t mask, const SparsePanelRow *block, int vectors,
                       SparsePanelRow *sums)
{
    Vec sum[PANEL_VECTORS];
    unrolled_for (int v = 0; v < vectors; v++)
        sum[v] = sums->part[v];
    for (; mask; mask &= mask - 1) {
        ptrdiff_t t = __builtin_ctzll(mask);
        Vec value = vec_all(values[t * stride]);
        unrolled_for (int v = 0; v < vectors; v++)
            sum[v] = vec_fma(value, block[t].part[v], sum[v]);
    }
    unrolled_for (int v = 0; v < vectors; v++)
        sums->part[v] = sum[v];
}

/* What the next group and the next block will need, spread over this one's units. */
INLINE void look_ahead(const Panel *p, Range tokens, int unit)
{
    enum { VALUE_ROWS = BLOCK_TOKENS / GROUP_UNITS, OUT_ROWS = PANEL_COLS / GROUP_UNITS };
    int part = unit % GROUP_UNITS, next = unit - part + GROUP_UNITS;
    bool wraps = next >= p->sparse.cols;
    prefetch_block(p->sparse, (wraps ? tokens.end : tokens.begin) + part * VALUE_ROWS, VALUE_ROWS, wraps ? 0 : next, 1,
                   TO_READ);
    if (unit < BLOCK_TOKENS * 2)
        prefetch_block(p->dense, tokens.end + unit / 2, 1, unit % 2 * PANEL_COLS / 2, PANEL_COLS / 2, TO_READ);
    if (p->accumulate ? tokens.begin > 0 && tokens.end < p->sparse.rows : tokens.end < p->sparse.rows)
        return;
    if (p->by_column)
        prefetch_block(p->out, part * OUT_ROWS, OUT_ROWS, next + GROUP_UNITS - 1, 1, TO_WRITE);
    else
        prefetch_block(p->out, next + part, 1, 0, PANEL_COLS + 1, TO_WRITE);
}

INLINE void run_block(const Panel *p, Range tokens, int vectors)
{
    Tensor sparse = tensor_rows(p->sparse, tokens.begin, tokens.end - tokens.begin);
    for (int first = 0; first < sparse.cols; first += GROUP_UNITS) {
        Tensor values = tensor_cols(sparse, first, min_int(GROUP_UNITS, sparse.cols - first));
        uint64_t masks[GROUP_UNITS];
        find_tokens(values, masks);
        if (tokens.begin == 0)
            load_sums(p, first);
        for (int unit = 0; unit < values.cols; unit++) {
            look_ahead(p, tokens, first + unit);
            add_tokens(values.data + unit, values.stride, masks[unit], p->block, vectors, &p->sums[first + unit]);
        }
        if (tokens.end == p->sparse.rows)
            store_sums(p, first);
    }
}

static void run_panel(const Panel *p)
{
    int rows = p->dense.rows, block = even_part(rows, BLOCK_TOKENS);
    if (p->dense.cols <= PANEL_COLS - LANES)
        memset(p->block, 0, sizeof(SparsePanelRow[BLOCK_TOKENS]));
    for (int first = 0; first < rows; first += block) {
        Range tokens = {first, min_int(first + block, rows)};
        copy_into(tensor_rows(p->dense, first, tokens.end - first), (real_t *)p->block, PANEL_COLS);
        if (p->dense.cols > PANEL_COLS * 3 / 4)
            run_block(p, tokens, PANEL_VECTORS);
        else if (p->dense.cols > PANEL_COLS / 2)
            run_block(p, tokens, PANEL_VECTORS * 3 / 4);
        else
            run_block(p, tokens, PANEL_VECTORS / 2);
    }
}

/* Threads share out the pairs of a group and a panel, counting panels first, so that each reads little of `sparse`. */
void sparse_matmul_shared(const Matmul *matmul, Sparse which, void *scratch)
{
    bool by_column = which == SPARSE_DY;
    Tensor sparse = by_column ? matmul->right : matmul->left, dense = by_column ? matmul->left : matmul->right;
    int panels = divide_up(dense.cols, PANEL_COLS);
    Range share = thread_share(divide_up(sparse.cols, GROUP_UNITS) * panels);
    for (int panel = 0; panel < panels; panel++) {
        int col = panel * PANEL_COLS, cols = min_int(PANEL_COLS, dense.cols - col);
        int end = min_int(divide_up(share.end - panel, panels) * GROUP_UNITS, sparse.cols);
        for (int first = divide_up(share.begin - panel, panels) * GROUP_UNITS; first < end; first += MOST_UNITS) {
            int units = min_int(MOST_UNITS, end - first);
            Tensor out = by_column ? tensor_cols(tensor_rows(matmul->out, col, cols), first, units)
                                   : tensor_cols(tensor_rows(matmul->out, first, units), col, cols);
            run_panel(&(Panel){tensor_cols(sparse, first, units), tensor_cols(dense, col, cols), out, by_column,
                               matmul->accumulate, matmul->factor, scratch, (SparsePanelRow *)scratch + BLOCK_TOKENS});
        }
    }
}
