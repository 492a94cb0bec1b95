/* Rounds a tensor to a narrow format, such as bf16 or e4m3, and widens it again. kernels/formats.h has the arithmetic.
 * This file is also built for each instruction set, so its loops are written for the compiler to vectorize. */
#include "kernels/formats.h"
#include "kernels/plain/plain.h"

enum { PEAK_LANES = 32, PIECE = 256, WORTH_THREADS = 4096 };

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

static void round_to_format(const Ops *ops, const char *name, const Rounding *rounding, Tensor x, Tensor y)
{
    if (rounding->state && rounding->state->diverged)
        return;
    int parts = rounding->parts, share = x.cols / parts;
#pragma omp parallel for collapse(2) if ((size_t)x.rows * (size_t)x.cols > WORTH_THREADS)
    for (int row = 0; row < x.rows; row++)
        for (int part = 0; part < parts; part++)
            round_row(rounding, (rounding->first_row + row) * parts + part, tensor_row(x, row) + part * share,
                      tensor_row(y, row) + part * share);
}

void install_rounding(Ops *ops)
{
    ops->round_to_format = round_to_format;
}
