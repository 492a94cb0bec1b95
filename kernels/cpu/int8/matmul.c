/* The int8 matmuls. Each is out [M][N] = left [M][K] right [K][N] in integers, and then a scale.
 *
 *     op                     left                                    right               each sum
 *     int8_linear            x, read in place                        W                   is scaled, for the epilogue
 *     int8_linear_backward   dy, read in place                       Wᵀ                  the same
 *     int8_weight_gradient   a block of xᵀ, packed in strips first   that block of dy    is scaled, and added to dw
 *
 * In the gradient of transposed weights, x and dy change places.
 *
 * Blocking. The rows of out are cut into bands, and a task is one band by one panel of NR columns. It packs that panel
 * of right into scratch, and goes down the band a chunk of rows at a time: tile.c gives their sums over the whole
 * depth while it prefetches their destination, and they are then scaled and stored. Packing takes a few percent of a
 * task, so the weights need no prepared form: the trits are read as they are.
 *
 * Layout. Each thread packs its own copy of a band of xᵀ, and keeps it from task to task. Packing it once for all is
 * less work, but slower, since the words then move between cores. Where quads serve only trits, the rows of a dense
 * layer are widened first, in the table's int8_room. */
#include "base/os/threads.h"
#include "kernels/cpu/int8/int8.h"
#include "kernels/cpu/simd/epilogue.h"

enum { BAND_ROWS_MIN = 48, BAND_ROWS_MAX = 384 };

typedef struct {
    int rows, band_rows, panels;
} TaskGrid;

/* Makes about `wanted` bands, of whole chunks. */
static TaskGrid task_grid(Tensor out, int wanted)
{
    int bands = max_int(min_int(wanted, out.rows / BAND_ROWS_MIN), divide_up(out.rows, BAND_ROWS_MAX));
    return (TaskGrid){out.rows, round_up(divide_up(out.rows, bands), CHUNK_ROWS), divide_up(out.cols, NR)};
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

static Range chunk_at(Range band, int row)
{
    return (Range){row, min_int(row + CHUNK_ROWS, band.end)};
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
    WordKind kind;
    TaskGrid grid;
} LinearTasks;

/* Returns part of a row's sums as floats. `left_sum` is the sum of that row of the left operand. */
INLINE Vec true_sums(WordKind kind, const PanelWords *sums, int part, int32_t left_sum)
{
    return __builtin_convertvector(sums->part[part] - (kind == QUADS ? QUAD_OFFSET : 0) * left_sum, Vec);
}

INLINE void linear_chunk(const LinearTasks *l, const PanelWords *panel, Range rows, int col, int vectors)
{
    PanelWords sums[CHUNK_ROWS];
    LeftRows left = {int8_row(l->x.values, rows.begin), l->x.values.stride, sizeof(int32_t), rows.end - rows.begin};
    Tensor operand = l->epilogue.gate.data ? l->epilogue.gate : l->epilogue.add;
    Destination to = {tensor_row(l->y, rows.begin) + col, operand.data ? tensor_row(operand, rows.begin) + col : NULL,
                      l->y.stride, operand.stride};
    chunk_sums(l->kind, &left, panel, l->x.values.cols, vectors, &to, sums);

    Vec scales[NR_VECTORS];
    unrolled_for (int v = 0; v < vectors; v++) {
        int at = col + v * LANES;
        scales[v] = l->weights.scales ? vec_load(l->weights.scales + at, l->y.cols - at) : vec_splat(1);
    }
    for (int row = rows.begin; row < rows.end; row++) {
        Vec values[NR_VECTORS];
        float scale = l->x.scales[row] * l->factor;
        unrolled_for (int v = 0; v < vectors; v++)
            values[v] = true_sums(l->kind, &sums[row - rows.begin], v, l->x.sums[row]) * scale * scales[v];
        epilogue_tile((Tile){l->y, row, col}, values, 1, vectors, 1, &l->epilogue);
    }
}

static void linear_tasks(const void *args, Range tasks)
{
    const LinearTasks own = *(const LinearTasks *)args; /* a copy that the stores cannot alias */
    const LinearTasks *l = &own;
    PanelWords *panel = thread_scratch(l->ops);
    for (int task = tasks.begin; task < tasks.end; task++) {
        Range rows = task_rows(l->grid, task);
        int col = task % l->grid.panels * NR;
        (l->weights.transposed ? pack_panel_transposed : pack_panel)(l->kind, l->weights.values, col, panel);
        for (int row = rows.begin; row < rows.end; row += CHUNK_ROWS)
            WITH_PANEL_WIDTH(l->y, col, linear_chunk, l, panel, chunk_at(rows, row), col);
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
    WordKind kind = word_kind_for(weights->trits != NULL);
    if (kind == PAIRS) {
        Widening widening = {x.values, {ops->int8_room, x.values.rows, x.values.cols, widened_stride(x.values.cols)}};
        team_for(ops->team, y.rows, TASK_ROWS, widen_rows, &widening);
        x.values = widening.to;
    }
    TaskGrid grid = task_grid(y, ops->threads);
    team_for(ops->team, task_count(grid), 1, linear_tasks,
             &(LinearTasks){ops, x, int8_weights(weights, backward), weights_factor(weights), y, epilogue, kind, grid});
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

/* A thread's scratch in a weight gradient. The strips hold one band of xᵀ, for as many blocks as fit. */
enum { SCRATCH_STRIPS = 2 * BAND_ROWS_MAX / STRIP_ROWS };
typedef struct {
    PanelWords panel[BLOCK_WORDS];
    LeftStrip strips[SCRATCH_STRIPS]; /* [blocks][strips_per_band] */
} GradientScratch;

typedef struct {
    const Ops *ops;
    GradientOperands operands;
    Int8Columns dy;
    Tensor dw;
    Accumulation accumulation;
    float factor;
    TaskGrid grid;
    int strips_per_band;
    Range blocks;
    int *packed_until; /* [threads]: the end of the band that is in that thread's strips, or 0 */
} GradientTasks;

static Int8Tensor block_of(const GradientTasks *g, Int8Tensor t, int block)
{
    Range tokens = block_rows(&g->dy, block);
    return int8_rows(t, tokens.begin, tokens.end - tokens.begin);
}

/* Returns the strip that holds a row of a band, counted from the band's first. */
static LeftStrip *strip_of(const GradientTasks *g, GradientScratch *scratch, int block, int row)
{
    return &scratch->strips[(block - g->blocks.begin) * g->strips_per_band + row / STRIP_ROWS];
}

static void pack_band(const GradientTasks *g, Range band, GradientScratch *scratch)
{
    for (int block = g->blocks.begin; block < g->blocks.end; block++)
        for (int row = band.begin; row < band.end; row += STRIP_ROWS)
            pack_strip(block_of(g, g->operands.left, block), row, strip_of(g, scratch, block, row - band.begin));
}

/* Adds one block's terms to the chunk of dw that starts at `row`. */
INLINE void gradient_chunk(const GradientTasks *g, GradientScratch *scratch, int block, Range band, int row, int col,
                           int vectors)
{
    PanelWords sums[CHUNK_ROWS];
    Range tokens = block_rows(&g->dy, block), rows = chunk_at(band, row);
    const LeftStrip *strip = strip_of(g, scratch, block, row - band.begin);
    int first = (row - band.begin) % STRIP_ROWS;
    LeftRows left = {&strip->words[0][first], sizeof(int32_t), sizeof strip->words[0], rows.end - rows.begin};
    Destination to = {tensor_row(g->dw, rows.begin) + col, .out_stride = g->dw.stride};
    chunk_sums(word_kind_for(false), &left, scratch->panel, tokens.end - tokens.begin, vectors, &to, sums);

    bool from_zero = g->accumulation.first && block == 0;
    float factor = g->accumulation.last && block == g->dy.scales.rows - 1 ? g->factor : 1;
    int last_lanes = g->dw.cols - col - (vectors - 1) * LANES;
    const float *dy_scales = tensor_row(g->dy.scales, block);
    Vec scales[NR_VECTORS] = {0};
    if (!g->operands.scales_by_row)
        unrolled_for (int v = 0; v < vectors; v++)
            scales[v] = vec_load(dy_scales + col + v * LANES, v < vectors - 1 ? LANES : last_lanes);
    for (int r = 0; r < left.count; r++) {
        float *dw = tensor_row(g->dw, rows.begin + r) + col;
        unrolled_for (int v = 0; v < vectors; v++) {
            int lanes = v < vectors - 1 ? LANES : last_lanes;
            Vec sum = true_sums(word_kind_for(false), &sums[r], v, strip->sums[first + r]);
            Vec scale = g->operands.scales_by_row ? vec_splat(dy_scales[rows.begin + r]) : scales[v];
            Vec total = vec_fma(sum, scale, from_zero ? (Vec){0} : vec_load(dw + v * LANES, lanes));
            vec_store(dw + v * LANES, total * factor, lanes);
        }
    }
}

static void gradient_tasks(const void *args, Range tasks)
{
    const GradientTasks own = *(const GradientTasks *)args; /* a copy that the stores cannot alias */
    const GradientTasks *g = &own;
    GradientScratch *scratch = thread_scratch(g->ops);
    for (int task = tasks.begin; task < tasks.end; task++) {
        Range band = task_rows(g->grid, task);
        int col = task % g->grid.panels * NR;
        if (g->packed_until[team_member()] != band.end) {
            pack_band(g, band, scratch);
            g->packed_until[team_member()] = band.end;
        }
        for (int block = g->blocks.begin; block < g->blocks.end; block++) {
            pack_panel(word_kind_for(false), block_of(g, g->operands.right, block), col, scratch->panel);
            for (int row = band.begin; row < band.end; row += CHUNK_ROWS)
                WITH_PANEL_WIDTH(g->dw, col, gradient_chunk, g, scratch, block, band, row, col);
        }
    }
}

/* Each band packs every panel again, so there are only as many as give each thread a few tasks. */
static void int8_weight_gradient(const Ops *ops, const char *name, const Weights *weights, Int8Tensor x, Int8Columns dy,
                                 Tensor dw, Accumulation accumulation)
{
    enum { TASKS_PER_THREAD = 4 };
    GradientTasks g = {ops, gradient_operands(weights, x, dy), dy, dw, accumulation, weights_factor(weights)};
    g.grid = task_grid(dw, divide_up(TASKS_PER_THREAD * ops->threads, divide_up(dw.cols, NR)));
    g.strips_per_band = divide_up(g.grid.band_rows, STRIP_ROWS);
    int blocks = dy.scales.rows, at_once = balanced_block(blocks, SCRATCH_STRIPS / g.strips_per_band);
    for (int block = 0; block < blocks; block += at_once) {
        int packed_until[THREADS_MAX] = {0};
        g.packed_until = packed_until;
        g.blocks = (Range){block, min_int(block + at_once, blocks)};
        team_for(ops->team, task_count(g.grid), 1, gradient_tasks, &g);
    }
}

static size_t int8_room_size(const Ops *ops, int rows, int depth)
{
    return HAS_DOT ? 0 : (size_t)rows * (size_t)widened_stride(depth);
}

void install_int8_matmuls(Ops *ops)
{
    int words = divide_up(min_int(ops->extent.width, INT8_DEPTH_MAX), (int)word_kind_for(false));
    need_scratch(ops, (size_t)round_up(words, LANES) * sizeof(PanelWords));
    need_scratch(ops, sizeof(GradientScratch));
    ops->int8_room_size = int8_room_size;
    ops->int8_linear = int8_linear;
    ops->int8_linear_backward = int8_linear_backward;
    ops->int8_weight_gradient = int8_weight_gradient;
}
