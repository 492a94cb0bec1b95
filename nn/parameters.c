#include "nn/parameters.h"

#include <stdlib.h>

#include "base/math/random.h"
#include "base/memory.h"

#define SEED_SALT 7046029254386353131u

Parameters parameters_create(const Ops *ops, Arena *arena, const Layout *layout, Quantizer quantizer)
{
    Parameters parameters = {layout, quantizer, .weights = allocate((size_t)layout->count, sizeof(Weights))};
    parameters.values = arena_reals(arena, layout->parameters);
    parameters.summaries = arena_take(arena, (size_t)layout->count, sizeof(TritSummary));
    for (int i = 0; i < layout->count; i++) {
        const ParamTensor *param = &layout->tensors[i];
        Weights *weights = &parameters.weights[i];
        *weights = (Weights){.latent = param_matrix(parameters.values, param), .scale = 1};
        if (param->ternary) {
            weights->trits = arena_take(arena, param->size, 1);
            weights->prepared = arena_take(arena, ops->prepared_size(ops, param->rows, param->cols), 1);
            weights->summary = parameters.summaries ? &parameters.summaries[i] : NULL;
        }
    }
    return parameters;
}

void parameters_destroy(Parameters *parameters)
{
    free(parameters->weights);
}

typedef struct {
    const ParamTensor *param;
    uint64_t *values, *nudges; /* random streams; the second is 0 for no nudge */
} Drawing;

static double initial_value(const void *context, int row, int col)
{
    const Drawing *drawing = context;
    const ParamTensor *param = drawing->param;
    if (param_is_vector(param))
        return param->kind == PARAM_GAIN;
    double bound = 1 / sqrt(param->kind == PARAM_EMBEDDING ? param->cols : param->rows);
    double value = bound * (2 * random_unit(drawing->values) - 1);
    if (*drawing->nudges)
        value *= random_unit(drawing->nudges) < 0.5 ? 1 - 0x1p-23 : 1 + 0x1p-23;
    return value;
}

void parameters_initialize(const Ops *ops, const Parameters *parameters, uint64_t seed, uint64_t nudge)
{
    uint64_t values = seed == SEED_SALT ? SEED_SALT : seed ^ SEED_SALT, nudges = nudge ? random_mix(nudge) | 1 : 0;
    for (int i = 0; i < parameters->layout->count; i++) {
        Drawing drawing = {&parameters->layout->tensors[i], &values, &nudges};
        tensor_fill(ops, parameters->weights[i].latent, initial_value, &drawing);
    }
}

void parameters_requantize(const Ops *ops, const Parameters *parameters, const Rounder *rounder, int param)
{
    const char *name = parameters->layout->tensors[param].name;
    round_in_place(ops, rounder, ROUND_WEIGHTS, name, parameters->weights[param].latent);
    if (!parameters->layout->tensors[param].ternary)
        return;
    ops->quantize(ops, name, parameters->quantizer, &parameters->weights[param]);
    ops->prepare(ops, name, &parameters->weights[param]);
}

TritShares parameters_trit_shares(const Ops *ops, const Parameters *parameters)
{
    enum { PIECE = 256 };
    TritSummary summaries[PIECE];
    int64_t zeros = 0, flips = 0;
    for (int first = 0; first < parameters->layout->count; first += PIECE) {
        int count = min_int(PIECE, parameters->layout->count - first);
        ops->download(ops, summaries, parameters->summaries + first, (size_t)count * sizeof *summaries);
        for (int i = 0; i < count; i++) {
            zeros += summaries[i].zeros;
            flips += summaries[i].flips;
        }
    }
    double trits = fmax(1, (double)parameters->layout->ternary_parameters);
    return (TritShares){(double)zeros / trits, (double)flips / trits};
}
