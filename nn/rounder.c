#include "nn/rounder.h"

#include "base/math/random.h"

static uint64_t tensor_key(uint64_t seed, RoundSite site, const char *name)
{
    uint64_t key = random_mix(random_mix(seed) + site);
    for (; *name; name++)
        key = random_mix(key + (unsigned char)*name);
    return key;
}

static Rounding rounding_of(const Rounder *rounder, RoundSite site, const char *name, int parts, int width)
{
    return (Rounding){.site = site,
                      .format = rounder->numerics->round[site],
                      .parts = parts,
                      .width = width,
                      .state = rounder->state,
                      .stochastic = rounder->state && rounder->numerics->stochastic,
                      .key = tensor_key(rounder->numerics->seed, site, name),
                      .first_row = rounder->first_row};
}

static Tensor rounded_copy(const Ops *ops, const Rounder *rounder, const char *name, Rounding rounding, Tensor x)
{
    Tensor copy = tensor_cols(tensor_rows(rounder->spare, 0, x.rows), 0, x.cols);
    ops->round_to_format(ops, name, &rounding, x, copy);
    return copy;
}

void round_in_place(const Ops *ops, const Rounder *rounder, RoundSite site, const char *name, Tensor x)
{
    if (!rounds(rounder, site))
        return;
    Rounding rounding = rounding_of(rounder, site, name, 1, x.cols);
    ops->round_to_format(ops, name, &rounding, x, x);
}

Tensor rounded_input(const Ops *ops, const Rounder *rounder, const char *name, Tensor x)
{
    if (!rounds(rounder, ROUND_LINEAR_INPUT))
        return x;
    return rounded_copy(ops, rounder, name, rounding_of(rounder, ROUND_LINEAR_INPUT, name, 1, x.cols), x);
}

Tensor rounded_weights(const Ops *ops, const Rounder *rounder, const char *name, const Attention *attention)
{
    if (!rounds(rounder, ROUND_ATTENTION))
        return attention->weights;
    Rounding rounding = rounding_of(rounder, ROUND_ATTENTION, name, attention->heads, attention->span.length);
    return rounded_copy(ops, rounder, name, rounding, attention->weights);
}
