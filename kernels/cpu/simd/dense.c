/* Dense products. A panel of the right operand is packed once, and a tile of sums stays in registers for the whole
 * depth, so each sum is one chain. */
#include "kernels/cpu/simd/matmul.h"

/* 24 sums where there are 32 registers, and 12 on AVX2's 16. */
enum { TILE_ROWS = CAUSAL_MARGIN, TILE_VECTORS = VEC_BYTES == 32 ? 2 : 4, PANEL_COLS = TILE_VECTORS * LANES };

typedef struct {
    Vec part[TILE_VECTORS];
} PanelRow;

size_t dense_scratch_size(int depth)
{
    return (size_t)round_up(depth, LANES) * sizeof(PanelRow);
}

static void pack_panel(const Matmul *p, int col, PanelRow *panel)
{
    int cols = min_int(PANEL_COLS, p->out.cols - col);
    if (p->transpose == TRANSPOSE_RIGHT)
        transpose_into(tensor_rows(p->right, col, cols), (real_t *)panel, PANEL_COLS);
    else
        copy_into(tensor_cols(p->right, col, cols), (real_t *)panel, PANEL_COLS);
}

INLINE void add_terms(const real_t *const left[TILE_ROWS], ptrdiff_t at, const PanelRow *right, int vectors, Vec *sum)
{
    unrolled_for (int r = 0; r < TILE_ROWS; r++) {
        Vec a = vec_all(left[r][at]);
        unrolled_for (int v = 0; v < vectors; v++)
            sum[r * vectors + v] = vec_fma(a, right->part[v], sum[r * vectors + v]);
    }
}

/* Rows past the end repeat the last one, and are not stored. */
INLINE void run_tile(const Matmul *p, const PanelRow *panel, int row, int col, int vectors)
{
    bool turned = p->transpose == TRANSPOSE_LEFT;
    Tensor out = p->out;
    Range depth = {p->causal == CAUSAL_LEFT_TURNED ? row : 0, turned ? p->left.rows : p->left.cols};
    if (p->causal == CAUSAL_LEFT)
        depth.end = min_int(depth.end, p->first + row + TILE_ROWS);

    const real_t *left[TILE_ROWS];
    Vec sum[TILE_ROWS * TILE_VECTORS];
    unrolled_for (int r = 0; r < TILE_ROWS; r++) {
        int at = min_int(row + r, out.rows - 1);
        left[r] = turned ? p->left.data + at : tensor_row(p->left, at);
        unrolled_for (int v = 0; v < vectors; v++) {
            int c = col + v * LANES;
            sum[r * vectors + v] = p->accumulate ? vec_load(tensor_row(out, at) + c, out.cols - c) : (Vec){0};
        }
    }

    if (p->causal == CAUSAL_NO)
        prefetch_tile((Tile){out, row + TILE_ROWS, col}, TILE_ROWS, vectors * LANES + 1, &p->epilogue);
    ptrdiff_t step = turned ? p->left.stride : 1;
    if (turned && p->causal == CAUSAL_NO && row + TILE_ROWS <= out.rows) {
        /* Both operands are read down their columns: ask for left's later tiles, and for a strip of the next panel. */
        ptrdiff_t strip = col + PANEL_COLS + row / TILE_ROWS % divide_up(PANEL_COLS, LINE_VALUES) * LINE_VALUES;
        Tensor right = p->right;
        unrolled_for (int r = 1; r < TILE_ROWS; r++) /* as it was, but now the compiler sees that one pointer will do */
            left[r] = left[0] + r;
        for (ptrdiff_t k = depth.begin; k < depth.end; k++) {
            prefetch(left[0], k * step + 2 * LINE_VALUES, TO_READ);
            prefetch(right.data, k * right.stride + strip, TO_READ);
            add_terms(left, k * step, &panel[k], vectors, sum);
        }
    } else {
        for (ptrdiff_t k = depth.begin; k < depth.end; k++)
            add_terms(left, k * step, &panel[k], vectors, sum);
    }
    epilogue_tile((Tile){out, row, col}, sum, TILE_ROWS, vectors, p->factor, &p->epilogue);
}

static void run_panel(const Matmul *p, int col, Range tiles, PanelRow *panel)
{
    pack_panel(p, col, panel);
    for (int row = tiles.begin * TILE_ROWS; row < tiles.end * TILE_ROWS; row += TILE_ROWS) {
        int end = p->causal == CAUSAL_OUT ? min_int(p->out.cols, p->first + row + TILE_ROWS) : p->out.cols;
        if (end - col > PANEL_COLS - LANES)
            run_tile(p, panel, row, col, TILE_VECTORS);
        else if (TILE_VECTORS > 3 && end - col > 2 * LANES)
            run_tile(p, panel, row, col, 3);
        else if (TILE_VECTORS > 2 && end - col > LANES)
            run_tile(p, panel, row, col, 2);
        else if (end > col)
            run_tile(p, panel, row, col, 1);
    }
}

void dense_matmul_alone(const Matmul *matmul, void *scratch)
{
    for (int col = 0; col < matmul->out.cols; col += PANEL_COLS)
        run_panel(matmul, col, (Range){0, divide_up(matmul->out.rows, TILE_ROWS)}, scratch);
}

/* Work is counted in tiles of one vector, panel after panel, so that a narrow last panel weighs what it costs. */
double dense_matmul_shared(const Matmul *matmul, void *scratch)
{
    int tiles = divide_up(matmul->out.rows, TILE_ROWS), vectors = divide_up(matmul->out.cols, LANES);
    Range share = thread_share(tiles * vectors);
    for (int first = 0; first < vectors; first += TILE_VECTORS) {
        int width = min_int(TILE_VECTORS, vectors - first), before = first * tiles;
        Range own = {max_int(0, (share.begin - before) / width), min_int(tiles, (share.end - before) / width)};
        if (own.begin < own.end)
            run_panel(matmul, first * LANES, own, scratch);
    }
    return (double)(share.end - share.begin) / (tiles * vectors);
}
