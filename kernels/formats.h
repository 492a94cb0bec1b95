/* Rounding one value to a narrow format, for every back end. It works in double, which holds all their values. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/math/host_device.h"
#include "base/math/random.h"
#include "kernels/numerics.h"

/* The values that a format can hold: in each [2ᵉ, 2ᵉ⁺¹), the multiples of spacing · 2ᵉ. Below `least_normal` they stay
 * as far apart as they are just above it. */
typedef struct {
    double spacing, least_normal, largest;
    double overflow; /* what a larger magnitude becomes */
    bool scaled;     /* a row's largest magnitude is first scaled to `largest` */
} Grid;

HOST_DEVICE static inline Grid format_grid(Format format)
{
    const Grid grids[] = {
        {0x1p-23, 0x1p-126, 0x1.fffffep127, (double)INFINITY, false}, /* f32 */
        {0x1p-7, 0x1p-126, 0x1.fep127, (double)INFINITY, false},      /* bf16 */
        {0x1p-10, 0x1p-14, 65504, (double)INFINITY, false},           /* f16 */
        {0x1p-3, 0x1p-6, 448, (double)NAN, true},                     /* e4m3, which has no infinity */
        {0x1p-2, 0x1p-14, 57344, (double)INFINITY, true},             /* e5m2 */
        {0x1p-7, 0x1p7, 127, (double)NAN, true},                      /* int8: all subnormal, 1 apart */
    };
    return grids[format - FORMAT_F32];
}

/* The distance between the grid's values around a magnitude. */
HOST_DEVICE static inline double grid_step(Grid grid, double size)
{
    uint64_t bits;
    double power;
    memcpy(&bits, &size, sizeof bits);
    bits &= 0x7ff0000000000000u;
    memcpy(&power, &bits, sizeof power);
    power = power > grid.least_normal ? power : grid.least_normal;
    return (power < 0x1p128 ? power : 0x1p128) * grid.spacing;
}

/* The chance that gives the nearest value, and the even one at a tie. */
#define ROUND_TO_NEAREST 1.0

/* Takes x to the further of its two neighbours if its distance from the nearer one, in steps, exceeds `chance`. So with
 * a chance that is uniform in [0, 1), the expected result is x. */
HOST_DEVICE static inline double grid_round(Grid grid, double x, double chance)
{
    double size = fabs(x), step = grid_step(grid, size);
    double shifter = step * 0x1p52; /* a sum with this has no bits below `step` */
    double nearest = (size + shifter) - shifter, miss = size - nearest;
    double rounded = nearest + copysign(fabs(miss) > chance * step ? step : 0, miss);
    return copysign(rounded > grid.largest ? grid.overflow : rounded, x);
}

/* A row's peak is its largest finite magnitude: start from 0, and take in each value. */
HOST_DEVICE static inline double peak_with(double peak, double x)
{
    double size = fabs(x) < (double)INFINITY ? fabs(x) : 0;
    return size > peak ? size : peak;
}

/* For a scaled grid. The peak itself comes back exactly, so rounding to nearest a second time changes nothing. */
HOST_DEVICE static inline double grid_round_scaled(Grid grid, double x, double peak, double chance)
{
    double unit = peak > 0 ? peak : 1, scaled = fabs(x) * grid.largest / unit;
    double rounded = grid_round(grid, fabs(x) == unit ? grid.largest : scaled, chance);
    double unscaled = rounded * unit / grid.largest;
    return copysign(rounded == grid.largest ? unit : unscaled, x);
}

/* Chances are hashes of counters, so they do not depend on threads, micro-batches or resuming. `row` counts through the
 * whole batch, with each part of a row as one. */
HOST_DEVICE static inline uint64_t chance_key(uint64_t tensor_key, int64_t step, int64_t row)
{
    return random_mix(random_mix(tensor_key + (uint64_t)step) + (uint64_t)row);
}

/* MurmurHash3's finalizer. It is 32 bits wide, so that it vectorizes. */
HOST_DEVICE static inline uint32_t chance_bits(uint64_t key, int col)
{
    uint32_t x = (uint32_t)key + (uint32_t)col;
    x = ((x ^ x >> 16) * 0x85ebca6bu) ^ (uint32_t)(key >> 32);
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

/* Returns a chance in [0, 1). */
HOST_DEVICE static inline double chance_at(uint64_t key, int col)
{
    return (int32_t)(chance_bits(key, col) >> 1) * 0x1p-31;
}
