#include "nn/rounder.h"

#include "base/math/random.h"

/* Gives each tensor at each site its own random numbers for stochastic rounding. */
static uint64_t tensor_key(uint64_t seed, RoundSite site, const char *name)
{
    uint64_t key = random_mix(random_mix(seed) + site);
    for (; *name; name++)
        key = random_mix(key + (unsigned char)*name);
    return key;
}

/* Rounds x into the top left of y and returns that part, or returns x if the site has no format. Each row is cut
 * into `parts` equal parts, and the first `width` values of each are in use. */
static Tensor round_into(const Rounder *rounder, RoundSite site, const char *name, const char *call_name, int parts,
                         int width, Tensor x, Tensor y)
{
    if (!rounds(rounder, site))
        return x;
    Rounding rounding = {.site = site,
                         .format = rounder->numerics->round[site],
                         .parts = parts,
                         .width = width,
                         .state = rounder->state,
                         .stochastic = rounder->state && rounder->numerics->stochastic,
                         .key = tensor_key(rounder->numerics->seed, site, name),
                         .first_row = rounder->first_row};
    y = (Tensor){y.data, x.rows, x.cols, y.stride};
    rounder->ops->round_to_format(rounder->ops, call_name, &rounding, x, y);
    return y;
}

void round_in_place(const Rounder *rounder, RoundSite site, const char *name, Tensor x)
{
    round_into(rounder, site, name, name, 1, x.cols, x, x);
}

Tensor rounded_input(const Rounder *rounder, const char *name, Tensor x)
{
    return round_into(rounder, ROUND_LINEAR_INPUT, name, name, 1, x.cols, x, rounder->spare_input);
}

Tensor rounded_weights(const Rounder *rounder, const char *name, const char *call_name, const Attention *attention)
{
    return round_into(rounder, ROUND_ATTENTION, name, call_name, attention->heads, attention->span.length,
                      attention->weights, rounder->spare_weights);
}

Dither gradient_dither(const Rounder *rounder, const char *name)
{
    return (Dither){rounder->state, tensor_key(rounder->numerics->seed, ROUND_GRADIENT, name), rounder->first_row};
}
