#include "optim/optimizer.h"

Optimizer optimizer_create(Arena *arena, const OptimizerSpec *spec, const Numerics *numerics, const Layout *layout)
{
    Optimizer optimizer = {.spec = *spec};
    optimizer.m = arena_reals(arena, layout->parameters);
    optimizer.v = arena_reals(arena, layout->parameters);
    optimizer.square_sums = arena_reals(arena, (size_t)layout->count);
    optimizer.state = arena_take(arena, 1, sizeof(StepState));
    optimizer.rounder = (Rounder){numerics, optimizer.state};
    if (spec->kind == OPTIMIZER_LAMB)
        optimizer.trust_sums = arena_reals(arena, 2);
    if (spec->kind == OPTIMIZER_MUON)
        optimizer.muon = muon_create(arena, layout);
    return optimizer;
}

void optimizer_begin(const Ops *ops, const Optimizer *optimizer, Schedule schedule)
{
    Schedule next = schedule_next(&optimizer->spec, schedule);
    StepState state = {.step = next.step,
                       .rate = (real_t)schedule_rate(&optimizer->spec, schedule.step),
                       .correction1 = (real_t)(1 - next.beta1_power),
                       .correction2 = (real_t)(1 - next.beta2_power)};
    ops->upload(ops, optimizer->state, &state, sizeof state);
}

static Update update_of(const Optimizer *optimizer, const Parameters *parameters, real_t *gradient,
                        const ParamTensor *param)
{
    const OptimizerSpec *spec = &optimizer->spec;
    return (Update){.weights = param_values(parameters->values, param),
                    .gradient = param_values(gradient, param),
                    .m = param_values(optimizer->m, param),
                    .v = param_values(optimizer->v, param),
                    .count = param->size,
                    .beta1 = (real_t)spec->beta1,
                    .beta1_rest = (real_t)(1 - spec->beta1),
                    .beta2 = (real_t)spec->beta2,
                    .beta2_rest = (real_t)(1 - spec->beta2),
                    .eps = (real_t)spec->eps,
                    .weight_decay = param_is_vector(param) ? 0 : (real_t)spec->weight_decay,
                    .square_sums = optimizer->trust_sums,
                    .trust_clamp = (real_t)spec->trust_clamp,
                    .state = optimizer->state};
}

static void round_param(const Ops *ops, const Optimizer *optimizer, RoundSite site, real_t *block,
                          const ParamTensor *param)
{
    round_in_place(ops, &optimizer->rounder, site, param->name, param_matrix(block, param));
}

/* The direction comes from the new moments as they are computed; only what is stored is rounded. */
static void find_direction(const Ops *ops, const Optimizer *optimizer, const ParamTensor *param, const Update *update)
{
    if (optimizer->spec.kind == OPTIMIZER_MUON && muon_applies_to(param)) {
        muon_direction(ops, &optimizer->muon, param, update);
    } else {
        ops->adam(ops, param->name, update);
        round_param(ops, optimizer, ROUND_MOMENT2, optimizer->v, param);
    }
    round_param(ops, optimizer, ROUND_MOMENT1, optimizer->m, param);
}

void optimizer_update(const Ops *ops, const Optimizer *optimizer, const Parameters *parameters, real_t *gradient,
                      const real_t *loss_sum, size_t scored)
{
    const Layout *layout = parameters->layout;
    for (int i = 0; i < layout->count; i++) {
        const ParamTensor *param = &layout->tensors[i];
        round_param(ops, optimizer, ROUND_GRADIENT, gradient, param);
        ops->square_sum(ops, param->name, param_values(gradient, param), param->size,
                        &optimizer->square_sums[i]);
    }
    Clipping clipping = {optimizer->square_sums, layout->count, loss_sum, (real_t)scored, (real_t)optimizer->spec.clip};
    ops->clip(ops, "gradient", &clipping, optimizer->state);

    /* One segment at a time, to its end, while it is in the cache. */
    for (int i = 0; i < layout->count; i++) {
        const ParamTensor *param = &layout->tensors[i];
        Update update = update_of(optimizer, parameters, gradient, param);
        find_direction(ops, optimizer, param, &update);
        ops->descend(ops, param->name, &update);
        parameters_requantize(ops, parameters, &optimizer->rounder, i);
    }
}
