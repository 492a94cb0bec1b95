/* A model's parameters: one flat array of real values, and each matrix in the form that matmuls read. For a ternary
 * matrix the real values are its latent weights, from which its trits and its scale α are computed. */
#pragma once

#include "kernels/arena.h"
#include "nn/layout.h"
#include "nn/rounder.h"

typedef struct {
    const Ops *ops;
    const Layout *layout;
    Quantizer quantizer;
    bool int8;                   /* the matmuls are the int8 ones */
    bool trains;                 /* there is a backward pass */
    real_t *values;              /* the flat array, in the arena */
    TritSummary *summaries;      /* one for each tensor, in the arena */
    TritSummary *host_summaries; /* room to download them, since a step allocates nothing */
    Weights *weights;            /* one for each tensor, on the host */
} Parameters;

/* Keeps the pointers to `ops` and `layout`. */
Parameters parameters_create(const Ops *ops, Arena *arena, const Layout *layout, Quantizer quantizer, bool int8,
                             bool trains);
void parameters_destroy(Parameters *parameters);

/* Sets the initial values of a new run. A nudge other than 0 seeds a relative change of ±2⁻²³ in each matrix entry. */
void parameters_initialize(const Parameters *parameters, uint64_t seed, uint64_t nudge);

/* Call this after a tensor's values have changed. It rounds them if `numerics.round` gives the weights a format, and
 * then computes a ternary matrix's trits and α, or a dense one's int8 forms. */
void parameters_requantize(const Parameters *parameters, const Rounder *rounder, int index);

/* Shares of all the model's trits; 0 when it has none. */
typedef struct {
    double zero, flipped; /* flipped: changed by the last requantizing */
} TritShares;

TritShares parameters_trit_shares(const Parameters *parameters);

/* Returns a tensor's part of a flat array that is laid out like the parameters, or NULL if either argument is. */
static inline real_t *param_values(real_t *flat, const ParamTensor *param)
{
    return flat && param ? flat + param->offset : NULL;
}

static inline Tensor param_matrix(real_t *flat, const ParamTensor *param)
{
    return tensor_packed(param_values(flat, param), param->rows, param->cols);
}
