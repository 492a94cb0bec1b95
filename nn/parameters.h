/* The flat block of all parameters, and the form that products read each matrix in. */
#pragma once

#include "kernels/arena.h"
#include "nn/layout.h"
#include "nn/rounder.h"

typedef struct {
    const Layout *layout;
    Quantizer quantizer;
    real_t *values;         /* in the arena */
    TritSummary *summaries; /* in the arena, by segment */
    Weights *weights;       /* by segment */
} Parameters;

Parameters parameters_create(const Ops *ops, Arena *arena, const Layout *layout, Quantizer quantizer);
void parameters_destroy(Parameters *parameters);

/* A nudge other than 0 seeds a relative change of ±2⁻²³ in every matrix entry. */
void parameters_initialize(const Ops *ops, const Parameters *parameters, uint64_t seed, uint64_t nudge);

/* After a segment's values have changed: rounds them, if the weights have a format, and then quantizes. */
void parameters_requantize(const Ops *ops, const Parameters *parameters, const Rounder *rounder, int param);

typedef struct {
    double zero, flipped; /* of all trits; flipped by the last requantizing */
} TritShares;

TritShares parameters_trit_shares(const Ops *ops, const Parameters *parameters);

/* A segment's part of any flat block that is laid out like the parameters. Both may be NULL. */
static inline real_t *param_values(real_t *block, const ParamTensor *param)
{
    return block && param ? block + param->offset : NULL;
}

static inline Tensor param_matrix(real_t *block, const ParamTensor *param)
{
    return tensor_packed(param_values(block, param), param->rows, param->cols);
}
