/* The dense matmul: out [M][N] = epilogue(factor · left [M][K] right [K][N]). matmul.h explains the names.
 *
 * For each NR columns of out, those columns of right are packed into a panel, and tiles then go down the rows. At each
 * k, a tile loads row k of the panel, broadcasts MR values of left, and does MR × NR_VECTORS FMAs:
 *
 *        left, read in place      panel [K][NR], in scratch      tile [MR][NR], in registers
 *        [ · · a₀ · · ]                [ ·  ·  ·  ]                 [ a₀b₀ a₀b₁ a₀b₂ ]
 *     MR [ · · a₁ · · ]     times    k [ b₀ b₁ b₂ ]     adds        [ a₁b₀ a₁b₁ a₁b₂ ]
 *              k                       [ ·  ·  ·  ]
 *
 * Blocking. A tile is 6 rows by 4 vectors where there are 32 registers. AVX2 has 16, and takes 4 by 3, which needs the
 * fewest loads. The depth is cut into blocks of KC, and out holds the sums between them. An epilogue may read what out
 * held before, so a matmul that has one runs the whole depth at once.
 *
 * Layout. Packing undoes a transposed right. left is never packed, since a broadcast can read from any address: a
 * transposed left only changes the step from one k to the next. */
#include "kernels/cpu/simd/matmul.h"

enum { MR = VEC_BYTES == 32 ? 4 : 6, NR_VECTORS = VEC_BYTES == 32 ? 3 : 4, NR = NR_VECTORS * LANES };
_Static_assert(MR <= (int)CAUSAL_MARGIN, "a tile may read only stored zeros");

/* A transposed left takes a cache line at each step, and so leaves less room for the panel. */
enum { KC = 256, KC_LEFT_TRANSPOSED = VEC_BYTES == 64 ? 128 : KC };

typedef struct {
    Vec part[NR_VECTORS];
} PanelRow;

size_t dense_scratch_size(int depth)
{
    return (size_t)round_up(max_int(depth, KC), LANES) * sizeof(PanelRow);
}

static int depth_of(const Matmul *m)
{
    return m->transpose == TRANSPOSE_LEFT ? m->left.rows : m->left.cols;
}

static bool is_causal(const Matmul *m)
{
    return m->skip != SKIP_NOTHING && m->skip != SKIP_SYMMETRIC;
}

static void pack_whole_rows(Tensor from, PanelRow *panel)
{
    for (int k = 0; k < from.rows; k++)
        unrolled_for (int v = 0; v < NR_VECTORS; v++)
            panel[k].part[v] = vec_load(tensor_row(from, k) + v * LANES, LANES);
}

static void pack_panel(const Matmul *m, int col, PanelRow *panel)
{
    int cols = min_int(NR, m->out.cols - col);
    if (m->transpose == TRANSPOSE_RIGHT)
        pack_transposed(tensor_rows(m->right, col, cols), (real_t *)panel, NR);
    else if (cols == NR)
        pack_whole_rows(tensor_cols(m->right, col, cols), panel);
    else
        pack(tensor_cols(m->right, col, cols), (real_t *)panel, NR);
}

/* One step along K: sum[r][:] += left[r][at] · right[:]. */
INLINE void add_terms(const real_t *const left[MR], ptrdiff_t at, const PanelRow *right, int vectors, Vec *sum)
{
    unrolled_for (int r = 0; r < MR; r++) {
        Vec a = vec_splat(left[r][at]);
        unrolled_for (int v = 0; v < vectors; v++)
            sum[r * vectors + v] = vec_fma(a, right->part[v], sum[r * vectors + v]);
    }
}

INLINE void add_all_terms(const real_t *const left[MR], ptrdiff_t step, const PanelRow *panel, Range depth, int vectors,
                          Vec *sum)
{
#pragma GCC unroll 4
    for (ptrdiff_t k = depth.begin; k < depth.end; k++)
        add_terms(left, k * step, &panel[k], vectors, sum);
}

/* Computes and stores the tile at (row, col). `vectors` is its width, and must be a constant so that the sums stay in
 * registers. Rows past the end of out repeat the last row, and are not stored. */
INLINE void run_tile(const Matmul *m, const PanelRow *panel, int row, int col, int vectors)
{
    bool transposed = m->transpose == TRANSPOSE_LEFT;
    Tensor out = m->out;
    Range depth = {0, depth_of(m)};
    if (m->skip == SKIP_CAUSAL_LEFT_TRANSPOSED)
        depth.begin = max_int(0, row - m->diagonal);
    if (m->skip == SKIP_CAUSAL_LEFT)
        depth.end = min_int(depth.end, m->diagonal + row + MR);

    const real_t *left[MR];
    Vec sum[MR * NR_VECTORS];
    unrolled_for (int r = 0; r < MR; r++) {
        int at = min_int(row + r, out.rows - 1);
        left[r] = transposed ? m->left.data + at : tensor_row(m->left, at);
        unrolled_for (int v = 0; v < vectors; v++) {
            int c = col + v * LANES;
            sum[r * vectors + v] = m->accumulate ? vec_load(tensor_row(out, at) + c, out.cols - c) : (Vec){0};
        }
    }

    /* The next tile's output. The + 1 reaches one more cache line, since rows need not start on one. */
    if (!is_causal(m))
        prefetch_tile((Tile){out, row + MR, col}, MR, vectors * LANES + 1, &m->epilogue);
    ptrdiff_t step = transposed ? m->left.stride : 1;
    if (!transposed || row + MR > out.rows) {
        add_all_terms(left, step, panel, depth, vectors, sum);
    } else {
        /* This changes no value, but shows the compiler that one register can address all MR. */
        unrolled_for (int r = 1; r < MR; r++)
            left[r] = left[0] + r;
        /* Each step takes a few values from a new row of left, and prefetches what a later tile will take from it. */
        if (HAS_SPARE_LOADS && !is_causal(m)) {
            for (ptrdiff_t k = depth.begin; k < depth.end; k++) {
                prefetch(left[0], k * step + 2 * LINE_VALUES, TO_READ);
                add_terms(left, k * step, &panel[k], vectors, sum);
            }
        } else {
            add_all_terms(left, step, panel, depth, vectors, sum);
        }
    }
    epilogue_tile((Tile){out, row, col}, sum, MR, vectors, m->factor, &m->epilogue);
}

/* Packs the panel at `col` and runs its tiles over a range of rows. Each is only as wide as the edge of out, or the
 * causal diagonal, requires. */
static void run_panel(const Matmul *m, int col, Range rows, PanelRow *panel)
{
    pack_panel(m, col, panel);
    bool looks_ahead = m->transpose == TRANSPOSE_LEFT && !is_causal(m) && col + NR < m->out.cols;
    int share = divide_up(m->right.rows, divide_up(m->out.rows, MR));
    for (int row = rows.begin; row < rows.end; row += MR) {
        if (looks_ahead) /* each tile prefetches its share of the next panel */
            prefetch_block(m->right, row / MR * share, share, col + NR, NR, TO_READ);
        int end = m->skip == SKIP_CAUSAL_OUT ? min_int(m->out.cols, m->diagonal + row + MR) : m->out.cols;
        if (end - col > NR - LANES)
            run_tile(m, panel, row, col, NR_VECTORS);
        else if (NR_VECTORS > 3 && end - col > 2 * LANES)
            run_tile(m, panel, row, col, 3);
        else if (NR_VECTORS > 2 && end - col > LANES)
            run_tile(m, panel, row, col, 2);
        else if (end > col)
            run_tile(m, panel, row, col, 1);
    }
}

/* Copies some rows of the panel at `col` to their places above the diagonal. The square on it was computed whole. */
static void mirror_panel(Tensor out, int col, Range rows)
{
    Range cols = {col, min_int(col + NR, out.cols)};
    rows.begin = max_int(rows.begin, cols.end);
    if (rows.begin < rows.end)
        copy_transposed(cols_in(rows_in(out, rows), cols), cols_in(rows_in(out, cols), rows));
}

/* The first row of the panel at `col` that is computed. */
static int top_row(const Matmul *m, int col)
{
    return m->skip == SKIP_SYMMETRIC ? col : 0;
}

/* Tiles are numbered down each panel, panel after panel. */
int dense_tile_count(const Matmul *matmul)
{
    int count = 0;
    for (int col = 0; col < matmul->out.cols; col += NR)
        count += divide_up(matmul->out.rows - top_row(matmul, col), MR);
    return count;
}

static void run_tiles(const Matmul *m, Range tiles, bool is_last_block, PanelRow *panel)
{
    for (int col = 0; tiles.end > 0; col += NR) {
        int top = top_row(m, col), count = divide_up(m->out.rows - top, MR);
        if (tiles.begin < count) {
            Range rows = {top + max_int(0, tiles.begin) * MR,
                          min_int(top + min_int(tiles.end, count) * MR, m->out.rows)};
            run_panel(m, col, rows, panel);
            if (m->skip == SKIP_SYMMETRIC && is_last_block)
                mirror_panel(m->out, col, rows);
        }
        tiles = (Range){tiles.begin - count, tiles.end - count};
    }
}

/* Returns the matmul that adds one block of the depth. */
static Matmul block_of(Matmul m, Range depth)
{
    m.accumulate |= depth.begin > 0;
    if (depth.end < depth_of(&m))
        m.factor = 1;
    m.left = m.transpose == TRANSPOSE_LEFT ? rows_in(m.left, depth) : cols_in(m.left, depth);
    m.right = m.transpose == TRANSPOSE_RIGHT ? cols_in(m.right, depth) : rows_in(m.right, depth);
    if (m.skip == SKIP_CAUSAL_LEFT)
        m.diagonal -= depth.begin;
    if (m.skip == SKIP_CAUSAL_LEFT_TRANSPOSED)
        m.diagonal += depth.begin;
    return m;
}

void dense_matmul_part(const Matmul *matmul, Range tiles, void *scratch)
{
    int most = matmul->transpose == TRANSPOSE_LEFT ? KC_LEFT_TRANSPOSED : KC;
    int depth = depth_of(matmul), size = has_epilogue(matmul->epilogue) ? depth : balanced_block(depth, most);
    for (int first = 0; first < depth; first += size) {
        Matmul block = block_of(*matmul, (Range){first, min_int(first + size, depth)});
        run_tiles(&block, tiles, first + size >= depth, scratch);
    }
}
