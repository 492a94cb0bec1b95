/* One training step: the batch in shards, each shard in slices, then the update. */
#include "base/memory.h"
#include "trainer/engine/instance.h"

static int scored_positions(const EngineSpec *spec)
{
    return spec->loss_positions ? spec->loss_positions : spec->model.context;
}

static size_t scored_in_batch(const EngineSpec *spec)
{
    return (size_t)spec->batch * (size_t)scored_positions(spec);
}

/* The first `batch % shards` shards have one window more. */
static int shard_start(const EngineSpec *spec, int shard)
{
    return shard * (spec->batch / spec->shards) + min_int(shard, spec->batch % spec->shards);
}

/* Sums from zero into `gradient`, with the sum of the losses after it. */
static void run_shard(Instance *instance, int shard, real_t *gradient)
{
    const EngineSpec *spec = &instance->spec;
    const Ops *ops = &instance->ops;
    int begin = shard_start(spec, shard), end = shard_start(spec, shard + 1), context = spec->model.context;
    LossScope scope = {context - scored_positions(spec), 1 / (real_t)scored_in_batch(spec)};

    for (int first = begin; first < end; first += instance->micro_batch) {
        int count = min_int(instance->micro_batch, end - first);
        Pass pass = {
            .ops = ops,
            .span = {instance->windows + (size_t)first * (context + 1), count, 0, context},
            .rounder = {&spec->numerics, instance->optimizer.state, (int64_t)first * context, instance->rounder.spare},
            .values = instance->parameters.values,
            .gradient = gradient,
            .accumulation = {first == begin, first + count == end, context},
            .attention_grad = spec->attention_grad,
            .d = instance->activation_gradients};
        Tensor logits = model_forward(&pass, &instance->model);
        ops->cross_entropy(ops, "loss", pass.span, scope, logits, instance->losses + (size_t)first * context);
        model_backward(&pass, &instance->model);
    }
    ops->sum(ops, "loss", instance->losses + (size_t)begin * context, (size_t)(end - begin) * context,
             gradient + instance->engine.layout.parameters);
}

static void run_update(void *context)
{
    Instance *instance = context;
    optimizer_update(&instance->ops, &instance->optimizer, &instance->parameters, instance->gradient,
                     instance->gradient + instance->engine.layout.parameters, scored_in_batch(&instance->spec));
}

/* The same calls every step: all that varies is already in the back end's memory. */
static void run_step(void *context)
{
    Instance *instance = context;
    const Ops *ops = &instance->ops;
    size_t parameters = instance->engine.layout.parameters;
    run_shard(instance, 0, instance->gradient);
    for (int shard = 1; shard < instance->spec.shards; shard++) {
        run_shard(instance, shard, instance->shard_gradient);
        ops->combine(ops, "shards", 1, instance->gradient, 1, instance->shard_gradient, parameters + 1,
                     instance->gradient);
    }
    run_update(instance);
}

static void run_turn(void *context)
{
    const Turn *turn = context;
    run_shard(turn->instance, turn->shard, turn->gradient);
}

/* A list of calls cannot hold an exchange, so the step falls into several. */
static void run_step_on_ranks(Instance *instance)
{
    const Ops *ops = &instance->ops;
    for (int i = 0; i < shards_of_a_rank(&instance->spec); i++) {
        ops->repeat(ops, run_turn, &instance->turns[i]);
        exchange_add(ops, &instance->exchange, instance->turns[i].gradient);
    }
    exchange_finish(ops, &instance->exchange);
    ops->repeat(ops, run_update, instance);
}

static bool step(Engine *engine, const Token *windows, Schedule schedule, StepResult *result, Error *error)
{
    Instance *instance = instance_of(engine);
    const Ops *ops = &instance->ops;
    size_t tokens = (size_t)instance->spec.batch * (size_t)(instance->spec.model.context + 1);
    ops->upload(ops, instance->windows, windows, tokens * sizeof *windows);
    optimizer_begin(ops, &instance->optimizer, schedule);
    if (engine->ranks)
        run_step_on_ranks(instance);
    else
        ops->repeat(ops, run_step, instance);

    StepState state;
    ops->download(ops, &state, instance->optimizer.state, sizeof state);
    *result = (StepResult){.loss = (double)state.loss,
                           .grad_norm = (double)state.grad_norm,
                           .rate = schedule_rate(&instance->spec.optimizer, schedule.step),
                           .flipped_share = parameters_trit_shares(ops, &instance->parameters).flipped,
                           .diverged = state.diverged,
                           .bad_tensor = state.bad_tensor};
    return ops->check(ops, error);
}

/* Shards are dealt out like cards, so that those of each turn are the next to be added, and none has to be kept. */
static Turn *deal_shards(Instance *instance, const Ranks *ranks)
{
    int count = shards_of_a_rank(&instance->spec);
    Turn *turns = allocate((size_t)count, sizeof *turns);
    for (int i = 0; i < count; i++)
        turns[i] = (Turn){instance, i * ranks->count + ranks->own, i ? instance->shard_gradient : instance->gradient};
    return turns;
}

void install_training(Engine *engine)
{
    if (engine->ranks)
        instance_of(engine)->turns = deal_shards(instance_of(engine), engine->ranks);
    engine->step = step;
}
