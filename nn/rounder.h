/* Emulates narrow number formats, by rounding the kinds of tensor (the sites) that `numerics.round` names. The gradient
 * passes straight through: a backward pass treats each rounding as the identity, and uses the rounded values that the
 * forward pass used. */
#pragma once

#include "kernels/ops.h"

typedef struct {
    const Ops *ops;
    const Numerics *numerics;
    const StepState *state;            /* NULL outside a step, where rounding is always to nearest */
    int64_t first_row;                 /* where the micro-batch starts in its batch; it keys stochastic rounding */
    Tensor spare_input, spare_weights; /* room for a rounded copy, if its site has a format */
} Rounder;

/* Returns whether the site has a format. */
static inline bool rounds(const Rounder *rounder, RoundSite site)
{
    return rounder->numerics->round[site] != FORMAT_NONE;
}

/* Does nothing if the site has no format. */
void round_in_place(const Rounder *rounder, RoundSite site, const char *name, Tensor x);

/* These return a rounded copy of a linear layer's input, or of the attention weights; or the tensor itself if the site
 * has no format. Each copy overwrites the last. The same arguments in the same step give the same copy, so a backward
 * pass can make it again. Only traces see `call_name`. */
Tensor rounded_input(const Rounder *rounder, const char *name, Tensor x);
Tensor rounded_weights(const Rounder *rounder, const char *name, const char *call_name, const Attention *attention);

/* Returns the random numbers with which a step rounds that gradient stochastically to int8. */
Dither gradient_dither(const Rounder *rounder, const char *name);
