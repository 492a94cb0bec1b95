/* The int8 matmuls. Each is out [M][N] = left [M][K] right [K][N] in integers, and then a scale.
 *
 *     op                     left                                    right               each sum
 *     int8_linear            x, read in place                        W                   is scaled, for the epilogue
 *     int8_linear_backward   dy, read in place                       Wᵀ                  the same
 *     int8_weight_gradient   a block of xᵀ, packed in strips first   that block of dy    is scaled, and added to dw
 *
 * Blocking. The rows of out are cut into bands, and a task is one band by one panel of NR columns. It packs that panel
 * of right into scratch, and runs tiles (tile.h) down the band, each over the whole depth. Packing takes a few percent
 * of a task, so the weights need no prepared form: the trits are read as they are.
 *
 * Layout. A left operand that cannot be read in place is packed once for all tasks, in the table's int8_room. That is
 * xᵀ, and the rows of a dense layer where quads serve only trits. */
#include "kernels/cpu/int8/tile.h"
#include "kernels/cpu/simd/epilogue.h"

enum { BAND_ROWS_MIN = 48, BAND_ROWS_MAX = 288 };

typedef struct {
    int rows, band_rows, panels;
} TaskGrid;

/* Makes about `wanted` bands, each a multiple of `unit` rows. */
static TaskGrid task_grid(Tensor out, int wanted, int unit)
{
    int bands = max_int(min_int(wanted, out.rows / BAND_ROWS_MIN), divide_up(out.rows, BAND_ROWS_MAX));
    return (TaskGrid){out.rows, round_up(divide_up(out.rows, bands), unit), divide_up(out.cols, NR)};
}

static int task_count(TaskGrid grid)
{
    return divide_up(grid.rows, grid.band_rows) * grid.panels;
}

static Range task_rows(TaskGrid grid, int task)
{
    int first = task / grid.panels * grid.band_rows;
    return (Range){first, min_int(first + grid.band_rows, grid.rows)};
}

/* Calls run(..., vectors) with the width of the panel at `col` as a constant. Only the last can be narrow. */
#define WITH_PANEL_WIDTH(out, col, run, ...)                                      \
    unrolled_for (int vectors = 1; vectors <= NR_VECTORS; vectors++)              \
        if (vectors == min_int(NR_VECTORS, divide_up((out).cols - (col), LANES))) \
    run(__VA_ARGS__, vectors)

typedef struct {
    const Ops *ops;
    Int8Rows x; /* with PAIRS, its values are the widened copy, and their stride is still in bytes */
    Int8Weights weights;
    float factor;
    Tensor y;
    Epilogue epilogue;
    Packing packing;
    TaskGrid grid;
} LinearTasks;

/* Rows past the end of y repeat its last row, and are not stored. */
INLINE void linear_band(const LinearTasks *l, Packing packing, const PanelWords *panel, Range rows, int col,
                        int vectors)
{
    for (int row = rows.begin; row < rows.end; row += MR) {
        LeftTile left = {.step = sizeof(int32_t)};
        unrolled_for (int r = 0; r < MR; r++) {
            int at = min_int(row + r, l->y.rows - 1);
            left.rows[r] = (const char *)int8_row(l->x.values, at);
            left.sums[r] = l->x.sums[at];
        }
        prefetch_tile((Tile){l->y, row + MR, col}, MR, vectors * LANES, &l->epilogue);
        Vec sum[MR * NR_VECTORS];
        tile_sums(packing, &left, panel, l->x.values.cols, vectors, sum);
        unrolled_for (int i = 0; i < MR * vectors; i++)
            sum[i] *= l->x.scales[min_int(row + i / vectors, l->y.rows - 1)] * l->factor;
        if (l->weights.scales) {
            unrolled_for (int i = 0; i < MR * vectors; i++) {
                int at = col + i % vectors * LANES;
                sum[i] *= vec_load(l->weights.scales + at, l->y.cols - at);
            }
        }
        epilogue_tile((Tile){l->y, row, col}, sum, MR, vectors, 1, &l->epilogue);
    }
}

static void linear_tasks(const void *args, Range tasks)
{
    const LinearTasks *l = args;
    PanelWords *panel = thread_scratch(l->ops);
    for (int task = tasks.begin; task < tasks.end; task++) {
        Range rows = task_rows(l->grid, task);
        int col = task % l->grid.panels * NR;
        (l->weights.transposed ? pack_panel_transposed : pack_panel)(l->packing, l->weights.values, col, panel);
        if (HAS_DOT || l->packing == QUADS) {
            WITH_PANEL_WIDTH(l->y, col, linear_band, l, QUADS, panel, rows, col);
        } else {
            WITH_PANEL_WIDTH(l->y, col, linear_band, l, PAIRS, panel, rows, col);
        }
    }
}

typedef struct {
    Int8Tensor from, to;
} Widening;

static ptrdiff_t widened_stride(int cols)
{
    return int8_stride(2 * round_up(cols, INT8_LINE));
}

static void widen_rows(const void *args, Range rows)
{
    const Widening *w = args;
    for (int row = rows.begin; row < rows.end; row++)
        widen_lines(int8_row(w->from, row), w->from.cols, (int16_t *)int8_row(w->to, row));
}

/* A band for each thread keeps a token's rows in one core's cache, from the op before to the op after. */
static void run_linear(const Ops *ops, const Weights *weights, bool backward, Int8Rows x, Tensor y, Epilogue epilogue)
{
    Packing packing = packing_for(weights->trits != NULL);
    if (packing == PAIRS) {
        Widening widening = {x.values, {ops->int8_room, x.values.rows, x.values.cols, widened_stride(x.values.cols)}};
        team_for(ops->team, y.rows, TASK_ROWS, widen_rows, &widening);
        x.values = widening.to;
    }
    TaskGrid grid = task_grid(y, ops->threads, MR);
    team_for(
        ops->team, task_count(grid), 1, linear_tasks,
        &(LinearTasks){ops, x, int8_weights(weights, backward), weights_factor(weights), y, epilogue, packing, grid});
}

static void int8_linear(const Ops *ops, const char *name, const Weights *weights, Int8Rows x, Tensor y,
                        Epilogue epilogue)
{
    run_linear(ops, weights, false, x, y, epilogue);
}

static void int8_linear_backward(const Ops *ops, const char *name, const Weights *weights, Int8Rows dy, Tensor dx,
                                 Epilogue epilogue)
{
    run_linear(ops, weights, true, dy, dx, epilogue);
}

typedef struct {
    const Ops *ops;
    Int8Tensor x;
    Int8Columns dy;
    Tensor dw;
    Accumulation accumulation;
    float factor;
    LeftStrip *strips; /* [blocks][strips_per_block] */
    int strips_per_block;
    TaskGrid grid;
} GradientTasks;

static Int8Tensor int8_rows_in(Int8Tensor t, Range rows)
{
    return (Int8Tensor){int8_row(t, rows.begin), rows.end - rows.begin, t.cols, t.stride};
}

static void pack_strips(const void *args, Range strips)
{
    const GradientTasks *g = args;
    for (int i = strips.begin; i < strips.end; i++)
        pack_strip(int8_rows_in(g->x, block_rows(&g->dy, i / g->strips_per_block)),
                   i % g->strips_per_block * STRIP_ROWS, &g->strips[i]);
}

/* Adds one block's terms to a band of dw. */
INLINE void gradient_band(const GradientTasks *g, int block, const PanelWords *panel, Range rows, int col, int vectors)
{
    Tensor dw = g->dw;
    Range tokens = block_rows(&g->dy, block);
    bool from_zero = g->accumulation.first && block == 0;
    float factor = g->accumulation.last && block == g->dy.scales.rows - 1 ? g->factor : 1;
    for (int row = rows.begin; row < rows.end; row += MR) {
        const LeftStrip *strip = &g->strips[block * g->strips_per_block + row / STRIP_ROWS];
        LeftTile left = {.step = sizeof strip->words[0]};
        unrolled_for (int r = 0; r < MR; r++) {
            left.rows[r] = (const char *)&strip->words[0][row % STRIP_ROWS + r];
            left.sums[r] = strip->sums[row % STRIP_ROWS + r];
        }
        /* The + 1 reaches one more cache line, since rows of dw need not start on one. */
        prefetch_block(dw, row + MR, MR, col, vectors * LANES + 1, TO_WRITE);
        Vec sum[MR * NR_VECTORS];
        tile_sums(packing_for(false), &left, panel, tokens.end - tokens.begin, vectors, sum);
        unrolled_for (int i = 0; i < MR * vectors; i++) {
            int r = min_int(row + i / vectors, dw.rows - 1), c = col + i % vectors * LANES;
            int left_in_row = i % vectors < vectors - 1 ? LANES : dw.cols - c;
            Vec so_far = from_zero ? (Vec){0} : vec_load(tensor_row(dw, r) + c, left_in_row);
            sum[i] = vec_fma(sum[i], vec_load(tensor_row(g->dy.scales, block) + c, left_in_row), so_far);
        }
        epilogue_tile((Tile){dw, row, col}, sum, MR, vectors, factor, &(Epilogue){0});
    }
}

static void gradient_tasks(const void *args, Range tasks)
{
    const GradientTasks *g = args;
    PanelWords *panel = thread_scratch(g->ops);
    for (int task = tasks.begin; task < tasks.end; task++) {
        int col = task % g->grid.panels * NR;
        for (int block = 0; block < g->dy.scales.rows; block++) {
            pack_panel(packing_for(false), int8_rows_in(g->dy.values, block_rows(&g->dy, block)), col, panel);
            WITH_PANEL_WIDTH(g->dw, col, gradient_band, g, block, panel, task_rows(g->grid, task), col);
        }
    }
}

/* Each band packs every panel again, so there are only as many as give each thread a few tasks. */
static void int8_weight_gradient(const Ops *ops, const char *name, const Weights *weights, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation accumulation)
{
    enum { TASKS_PER_THREAD = 4 };
    GradientTasks g = {ops, x, dy, dw, accumulation, weights_factor(weights), ops->int8_room};
    g.strips_per_block = divide_up(x.cols, STRIP_ROWS);
    g.grid = task_grid(dw, divide_up(TASKS_PER_THREAD * ops->threads, divide_up(dw.cols, NR)), MR);
    team_for(ops->team, dy.scales.rows * g.strips_per_block, 1, pack_strips, &g);
    team_for(ops->team, task_count(g.grid), 1, gradient_tasks, &g);
}

static size_t int8_room_size(const Ops *ops, int rows, int cols, RowBlocks blocks)
{
    size_t strips = (size_t)block_count(blocks, rows) * (size_t)divide_up(cols, STRIP_ROWS) * sizeof(LeftStrip);
    size_t widened = HAS_DOT ? 0 : (size_t)rows * (size_t)widened_stride(cols);
    return strips > widened ? strips : widened;
}

void install_int8_matmuls(Ops *ops)
{
    int words = divide_up(max_int(ops->extent.width, INT8_BLOCK_TOKENS), (int)packing_for(false));
    need_scratch(ops, (size_t)round_up(words, LANES) * sizeof(PanelWords));
    ops->int8_room_size = int8_room_size;
    ops->int8_linear = int8_linear;
    ops->int8_linear_backward = int8_linear_backward;
    ops->int8_weight_gradient = int8_weight_gradient;
}
