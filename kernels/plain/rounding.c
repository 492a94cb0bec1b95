/* Rounds a tensor to a narrow format, such as bf16 or e4m3, and widens it again. kernels/formats.h has the arithmetic.
 * This file is also built for each instruction set, so its loops are written for the compiler to vectorize. */
#include "kernels/formats.h"
#include "kernels/plain/plain.h"

enum { PEAK_LANES = 32, PIECE = 256, TASK_VALUES = 4096 };

/* Returns the largest finite magnitude in x. It keeps PEAK_LANES running maxima, so that the loop vectorizes. */
static double row_peak(const real_t *x, int count)
{
    double lanes[PEAK_LANES] = {0}, peak = 0;
    for (int first = 0; first < count; first += PEAK_LANES)
        for (int i = 0; i < min_int(PEAK_LANES, count - first); i++)
            lanes[i] = peak_with(lanes[i], (double)x[first + i]);
    for (int i = 0; i < min_int(PEAK_LANES, count); i++)
        peak = lanes[i] > peak ? lanes[i] : peak;
    return peak;
}

/* Fills in grid_round's `chance` for `count` columns from `first`: random if rounding is stochastic, else constant. */
static void draw_chances(const Rounding *rounding, int64_t row, int first, int count, double *chances)
{
    bool stochastic = rounding->stochastic && rounding->state;
    uint64_t key = stochastic ? chance_key(rounding->key, rounding->state->step, row) : 0;
    for (int i = 0; i < count; i++)
        chances[i] = stochastic ? chance_at(key, first + i) : ROUND_TO_NEAREST;
}

/* Rounds at most PIECE values. It goes through a buffer, since y may be x and the compiler would then not vectorize. */
static void round_piece(Grid grid, double peak, const double *chances, const real_t *x, int count, real_t *y)
{
    real_t rounded[PIECE];
    if (grid.scaled) {
        for (int i = 0; i < count; i++)
            rounded[i] = (real_t)grid_round_scaled(grid, (double)x[i], peak, chances[i]);
    } else {
        for (int i = 0; i < count; i++)
            rounded[i] = (real_t)grid_round(grid, (double)x[i], chances[i]);
    }
    memcpy(y, rounded, (size_t)count * sizeof *y);
}

static void round_row(const Rounding *rounding, int64_t row, const real_t *x, real_t *y)
{
    Grid grid = format_grid(rounding->format);
    double peak = grid.scaled ? row_peak(x, rounding->width) : 0, chances[PIECE];
    for (int first = 0; first < rounding->width; first += PIECE) {
        int count = min_int(PIECE, rounding->width - first);
        draw_chances(rounding, row, first, count, chances);
        round_piece(grid, peak, chances, x + first, count, y + first);
    }
}

typedef struct {
    const Rounding *rounding;
    Tensor x, y;
} RoundingArgs;

static void round_rows(const void *args, Range rows)
{
    RoundingArgs r = *(const RoundingArgs *)args;
    int parts = r.rounding->parts, share = r.x.cols / parts;
    for (int row = rows.begin; row < rows.end; row++)
        for (int part = 0; part < parts; part++)
            round_row(r.rounding, (r.rounding->first_row + row) * parts + part, tensor_row(r.x, row) + part * share,
                      tensor_row(r.y, row) + part * share);
}

static void round_to_format(const Ops *ops, const char *name, const Rounding *rounding, Tensor x, Tensor y)
{
    if (rounding->state && rounding->state->diverged)
        return;
    team_for(ops->team, x.rows, divide_up(TASK_VALUES, x.cols), round_rows, &(RoundingArgs){rounding, x, y});
}

void install_rounding(Ops *ops)
{
    ops->round_to_format = round_to_format;
}
