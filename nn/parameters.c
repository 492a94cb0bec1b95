#include "nn/parameters.h"

#include "base/math/random.h"
#include "base/memory.h"

#define SEED_SALT 7046029254386353131u

typedef enum { BY_OUTPUT, BY_INPUT } Int8Form;

/* A dense matrix is rounded one way for the forward pass, and the other way for the backward one. */
static bool has_int8_form(const Parameters *parameters, const ParamTensor *param, Int8Form form)
{
    bool is_dense = (param->kind == PARAM_MATRIX || param->is_head) && !param->ternary;
    return parameters->int8 && is_dense && (parameters->trains || form == (param->is_head ? BY_INPUT : BY_OUTPUT));
}

Parameters parameters_create(const Ops *ops, Arena *arena, const Layout *layout, Quantizer quantizer, bool int8,
                             bool trains)
{
    Parameters parameters = {ops, layout, quantizer, int8, trains};
    parameters.weights = allocate((size_t)layout->count, sizeof(Weights));
    parameters.values = arena_reals(arena, layout->parameters);
    parameters.host_summaries = allocate((size_t)layout->count, sizeof(TritSummary));
    parameters.summaries = arena_take(arena, (size_t)layout->count, sizeof(TritSummary));
    for (int i = 0; i < layout->count; i++) {
        const ParamTensor *param = &layout->tensors[i];
        Weights *weights = &parameters.weights[i];
        *weights =
            (Weights){.latent = param_matrix(parameters.values, param), .scale = 1, .transposed = param->is_head};
        if (param->ternary) {
            weights->trits = arena_take(arena, param->size + INT8_LINE, 1);
            weights->prepared = int8 ? NULL : arena_take(arena, ops->prepared_size(ops, param->rows, param->cols), 1);
            weights->summary = parameters.summaries ? &parameters.summaries[i] : NULL; /* NULL while measuring */
        }
        RowBlocks one_block = {param->rows, param->rows};
        if (has_int8_form(&parameters, param, BY_OUTPUT))
            weights->by_output = arena_int8_columns(arena, (size_t)param->rows, param->cols, one_block);
        if (has_int8_form(&parameters, param, BY_INPUT))
            weights->by_input = arena_int8_rows(arena, (size_t)param->rows, param->cols);
    }
    return parameters;
}

void parameters_destroy(Parameters *parameters)
{
    free(parameters->weights);
    free(parameters->host_summaries);
}

typedef struct {
    const ParamTensor *param;
    uint64_t *values, *nudges; /* the states of two random streams; *nudges is 0 for no nudge */
} Initializer;

/* Gains are 1 and biases 0. A matrix is uniform in ±1 / sqrt(in), and the embedding in ±1 / sqrt(E). */
static double initial_value(const void *context, int row, int col)
{
    const Initializer *init = context;
    const ParamTensor *param = init->param;
    if (param_is_vector(param))
        return param->kind == PARAM_GAIN;
    double bound = 1 / sqrt(param->kind == PARAM_EMBEDDING ? param->cols : param->rows);
    double value = bound * (2 * random_unit(init->values) - 1);
    if (*init->nudges)
        value *= random_unit(init->nudges) < 0.5 ? 1 - 0x1p-23 : 1 + 0x1p-23;
    return value;
}

void parameters_initialize(const Parameters *parameters, uint64_t seed, uint64_t nudge)
{
    uint64_t values = seed == SEED_SALT ? SEED_SALT : seed ^ SEED_SALT; /* xorshift must not start at 0 */
    uint64_t nudges = nudge ? random_mix(nudge) | 1 : 0;
    for (int i = 0; i < parameters->layout->count; i++) {
        Initializer init = {&parameters->layout->tensors[i], &values, &nudges};
        tensor_fill(parameters->ops, parameters->weights[i].latent, initial_value, &init);
    }
}

void parameters_requantize(const Parameters *parameters, const Rounder *rounder, int index)
{
    const Ops *ops = parameters->ops;
    const ParamTensor *param = &parameters->layout->tensors[index];
    const Weights *weights = &parameters->weights[index];
    round_in_place(rounder, ROUND_WEIGHTS, param->name, weights->latent);
    if (has_int8_form(parameters, param, BY_OUTPUT))
        ops->round_columns(ops, param->name, weights->latent, NULL, (Dither){0}, weights->by_output);
    if (has_int8_form(parameters, param, BY_INPUT))
        ops->round_rows(ops, param->name, weights->latent, (Dither){0}, weights->by_input);
    if (weights->trits)
        ops->quantize(ops, param->name, parameters->quantizer, weights);
    if (weights->trits && !parameters->int8)
        ops->prepare(ops, param->name, weights);
}

TritShares parameters_trit_shares(const Parameters *parameters)
{
    TritSummary *summaries = parameters->host_summaries, total = {0};
    size_t count = (size_t)parameters->layout->count;
    parameters->ops->download(parameters->ops, summaries, parameters->summaries, count * sizeof *summaries);
    for (size_t i = 0; i < count; i++) {
        total.zeros += summaries[i].zeros;
        total.flips += summaries[i].flips;
    }
    double trits = fmax(1, (double)parameters->layout->ternary_parameters);
    return (TritShares){(double)total.zeros / trits, (double)total.flips / trits};
}
