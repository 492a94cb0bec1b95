/* The weight gradient dw [in][out] = xᵀ dy, when ReLU has zeroed about half of x [tokens][in] or dy [tokens][out].
 *
 * Call that operand `sparse`, each of its columns a unit, and the other operand `dense`. Then
 *
 *     sums[unit][:] = Σ sparse[t][unit] · dense[t][:]      over the tokens t where sparse[t][unit] is not 0
 *
 * is a row of dw if x is sparse, and a column if dy is. The skipped terms are exactly 0 and the others keep their
 * order, so this equals the dense kernel's result. A bit mask of each unit's tokens drives the loop, with no test per
 * token.
 *
 * Blocking (see matmul.h). Units differ in their zeros, so a tile is one unit (MR = 1) by NR = 8 vectors. A block is at
 * most KC = 64 tokens, one for each bit of a mask. Its panel of dense stays in the L1 cache while up to MC units pass
 * over it. They go in groups of one cache line of sparse, for which the masks are found together.
 *
 * Layout. Scratch holds the packed block, [KC][NR], and then the sums, [MC][NR]. The sums are loaded from dw in the
 * first block and stored in the last, transposed if dy is sparse. */
#include "kernels/cpu/simd/matmul.h"

enum { NR_VECTORS = 8, NR = NR_VECTORS * LANES, KC = 64, MC = 384, GROUP_UNITS = LINE_VALUES };

typedef struct {
    Vec part[NR_VECTORS];
} SparsePanelRow;

/* The work on at most NR columns of dense and MC units, over all tokens. */
typedef struct {
    Tensor sparse, dense;
    Tensor out; /* a row for each unit, or a column if by_column */
    bool by_column, accumulate;
    real_t factor;
    SparsePanelRow *block, *sums; /* in scratch */
} SparsePanel;

size_t sparse_scratch_size(void)
{
    return sizeof(SparsePanelRow[KC + MC]);
}

/* Returns the part of out that belongs to the group whose first unit is `first`. */
static Tensor group_out(const SparsePanel *p, int first)
{
    int units = min_int(GROUP_UNITS, p->sparse.cols - first);
    return p->by_column ? tensor_cols(p->out, first, units) : tensor_rows(p->out, first, units);
}

static void load_sums(const SparsePanel *p, int first)
{
    if (!p->accumulate)
        memset(&p->sums[first], 0, sizeof(SparsePanelRow[GROUP_UNITS]));
    else
        (p->by_column ? pack_transposed : pack)(group_out(p, first), (real_t *)&p->sums[first], NR);
}

static void store_sums(const SparsePanel *p, int first)
{
    (p->by_column ? unpack_transposed : unpack)((real_t *)&p->sums[first], NR, group_out(p, first), p->factor,
                                                &(Epilogue){0});
}

/* Sets bit t of masks[unit] where values[t][unit] is not 0. Each lane builds 32 bits of a mask at a time, from the last
 * token down: doubling shifts the bits up, and subtracting a true comparison (-1) sets the lowest. */
INLINE void find_nonzeros(Tensor values, uint64_t masks[GROUP_UNITS])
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

/* One tile: sums += values[t · stride] · block[t], for each token t in the mask, in order. */
INLINE void add_tokens(const real_t *values, ptrdiff_t stride, uint64_t mask, const SparsePanelRow *block, int vectors,
                       SparsePanelRow *sums)
{
    Vec sum[NR_VECTORS];
    unrolled_for (int v = 0; v < vectors; v++)
        sum[v] = sums->part[v];
    for (; mask; mask &= mask - 1) {
        ptrdiff_t t = __builtin_ctzll(mask);
        Vec value = vec_splat(values[t * stride]);
        unrolled_for (int v = 0; v < vectors; v++)
            sum[v] = vec_fma(value, block[t].part[v], sum[v]);
    }
    unrolled_for (int v = 0; v < vectors; v++)
        sums->part[v] = sum[v];
}

/* Prefetches one unit's share of what comes next, so that the requests are spread evenly through the work. */
INLINE void prefetch_ahead(const SparsePanel *p, Range tokens, int unit)
{
    enum { VALUE_ROWS = KC / GROUP_UNITS, OUT_ROWS = NR / GROUP_UNITS };
    int part = unit % GROUP_UNITS, next = unit - part + GROUP_UNITS;
    bool wraps = next >= p->sparse.cols;
    /* The next group's values. After a block's last group, that is the first group of the next block. */
    prefetch_block(p->sparse, (wraps ? tokens.end : tokens.begin) + part * VALUE_ROWS, VALUE_ROWS, wraps ? 0 : next, 1,
                   TO_READ);
    /* The next block of dense, half a row for each unit. */
    if (unit < KC * 2)
        prefetch_block(p->dense, tokens.end + unit / 2, 1, unit % 2 * NR / 2, NR / 2, TO_READ);
    /* The next group's part of out, but only in a block that loads or stores it. */
    if (p->accumulate ? tokens.begin > 0 && tokens.end < p->sparse.rows : tokens.end < p->sparse.rows)
        return;
    if (p->by_column)
        prefetch_block(p->out, part * OUT_ROWS, OUT_ROWS, next + GROUP_UNITS - 1, 1, TO_WRITE);
    else
        prefetch_block(p->out, next + part, 1, 0, NR + 1, TO_WRITE);
}

/* Adds one packed block of tokens to the sums of every unit. `vectors` is the tile's width, and must be a constant. */
INLINE void run_block(const SparsePanel *p, Range tokens, int vectors)
{
    Tensor sparse = tensor_rows(p->sparse, tokens.begin, tokens.end - tokens.begin);
    for (int first = 0; first < sparse.cols; first += GROUP_UNITS) {
        Tensor values = tensor_cols(sparse, first, min_int(GROUP_UNITS, sparse.cols - first));
        uint64_t masks[GROUP_UNITS];
        find_nonzeros(values, masks);
        if (tokens.begin == 0)
            load_sums(p, first);
        for (int unit = 0; unit < values.cols; unit++) {
            prefetch_ahead(p, tokens, first + unit);
            add_tokens(values.data + unit, values.stride, masks[unit], p->block, vectors, &p->sums[first + unit]);
        }
        if (tokens.end == p->sparse.rows)
            store_sums(p, first);
    }
}

static void run_panel(const SparsePanel *p)
{
    int rows = p->dense.rows, block = balanced_block(rows, KC);
    for (int first = 0; first < rows; first += block) {
        Range tokens = {first, min_int(first + block, rows)};
        pack(tensor_rows(p->dense, first, tokens.end - first), (real_t *)p->block, NR);
        unrolled_for (int vectors = 1; vectors <= NR_VECTORS; vectors++) /* this makes the width a constant */
            if (vectors == divide_up(p->dense.cols, LANES))
                run_block(p, tokens, vectors);
    }
}

/* A task is one group by one panel. They are numbered down each panel, panel after panel. The panels share the
 * vectors evenly, so that none is too narrow to keep the FMA units busy. */
int sparse_task_count(const Matmul *matmul, Sparse which)
{
    Tensor sparse = which == SPARSE_DY ? matmul->right : matmul->left;
    Tensor dense = which == SPARSE_DY ? matmul->left : matmul->right;
    return divide_up(sparse.cols, GROUP_UNITS) * divide_up(dense.cols, NR);
}

void sparse_matmul_part(const Matmul *matmul, Sparse which, Range tasks, void *scratch)
{
    bool by_column = which == SPARSE_DY;
    Tensor sparse = by_column ? matmul->right : matmul->left, dense = by_column ? matmul->left : matmul->right;
    int groups = divide_up(sparse.cols, GROUP_UNITS);
    for (int task = tasks.begin, count; task < tasks.end; task += count) {
        int group = task % groups, panel = task / groups;
        count = min_int(min_int(tasks.end - task, groups - group), MC / GROUP_UNITS);
        Range units = {group * GROUP_UNITS, min_int((group + count) * GROUP_UNITS, sparse.cols)};
        Range cols = even_part(divide_up(dense.cols, LANES), panel, divide_up(dense.cols, NR));
        cols = (Range){cols.begin * LANES, min_int(cols.end * LANES, dense.cols)};
        Tensor out =
            by_column ? cols_in(rows_in(matmul->out, cols), units) : cols_in(rows_in(matmul->out, units), cols);
        run_panel(&(SparsePanel){cols_in(sparse, units), cols_in(dense, cols), out, by_column, matmul->accumulate,
                                 matmul->factor, scratch, (SparsePanelRow *)scratch + KC});
    }
}
