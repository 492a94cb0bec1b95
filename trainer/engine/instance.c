/* Making and destroying an engine. All its tensors lie in one arena, so a step allocates nothing. */
#include "trainer/engine/instance.h"

#include <stdlib.h>

#include "base/memory.h"

static Extent extent_of(const EngineSpec *spec)
{
    const ModelSpec *model = &spec->model;
    int width = max_int(model->vocab, max_int(model->embed, model->hidden));
    return (Extent){.width = width, .context = model->context, .count = (size_t)width * (size_t)model->embed};
}

/* As many windows as the config or the back end likes, and no more than a shard has. With no batch a set number bounds
 * them, so that a model that was trained on a large machine opens on a small one. */
static int choose_micro_batch(const EngineSpec *spec, const Ops *ops)
{
    enum { INFERENCE_TOKENS_MAX = 4096 };
    int most = spec->batch ? divide_up(spec->batch, spec->shards) : INFERENCE_TOKENS_MAX / spec->model.context;
    return max_int(1, min_int(spec->micro_batch ? spec->micro_batch : ops->micro_batch_tokens / spec->model.context, most));
}

static void lay_out(Instance *instance)
{
    const EngineSpec *spec = &instance->spec;
    const Layout *layout = &instance->engine.layout;
    Arena *arena = &instance->arena;
    Ops *ops = &instance->ops;
    size_t context = (size_t)spec->model.context, windows = (size_t)max_int(spec->batch, instance->micro_batch);

    ops->scratch = arena_take(arena, (size_t)ops->threads, ops->scratch_size);
    instance->parameters = parameters_create(ops, arena, layout, spec->model.quantizer);
    Builder builder = {ops, arena, &spec->model, &instance->parameters, .rows = (size_t)instance->micro_batch * context};
    instance->model = model_create(builder);
    instance->rounder = rounder_create(&builder, &spec->numerics);
    instance->windows = arena_take(arena, windows * (context + 1), sizeof(Token));
    instance->losses = arena_reals(arena, windows * context);
    if (spec->batch == 0)
        return;
    instance->optimizer = optimizer_create(arena, &spec->optimizer, &spec->numerics, layout);
    instance->activation_gradients = activation_gradients_create(&builder);
    instance->gradient = arena_reals(arena, layout->parameters + 1);
    if (shards_of_a_rank(spec) > 1)
        instance->shard_gradient = arena_reals(arena, layout->parameters + 1);
    if (spec->ranks)
        instance->exchange = exchange_create(arena, spec->ranks, instance->gradient, layout->parameters + 1);
}

static void clear_layout(Instance *instance)
{
    model_destroy(&instance->model);
    parameters_destroy(&instance->parameters);
    instance->model = (Model){0};
    instance->parameters = (Parameters){0};
}

static bool allocate_arena(Instance *instance, size_t memory_limit, Error *error)
{
    static const char *const advice = "make the model, model.context, train.slice or --threads smaller";
    const Ops *ops = &instance->ops;
    lay_out(instance);
    clear_layout(instance);
    size_t bytes = instance->arena.used, available = ops->available(ops, memory_limit);
    if (!ops->check(ops, error))
        return false;
    if (bytes == SIZE_MAX)
        return refusal(error, "this shape needs more memory than can be addressed; %s", advice);
    if (bytes > available)
        return refusal(error, "this shape needs about %.0f MB of %s, but %.0f MB are available; %s",
                       (double)bytes / 1e6, ops->memory_name, (double)available / 1e6, advice);
    instance->arena = (Arena){.base = ops->allocate(ops, bytes)};
    if (!instance->arena.base)
        return ops->check(ops, error) &&
               refusal(error, "this shape needs about %.0f MB of %s, which could not be had; %s", (double)bytes / 1e6,
                       ops->memory_name, advice);
    lay_out(instance);
    return ops->check(ops, error);
}

static bool check(Engine *engine, Error *error)
{
    const Ops *ops = &instance_of(engine)->ops;
    return ops->check(ops, error);
}

static void observe(Engine *engine, Observer *observer)
{
    Instance *instance = instance_of(engine);
    ops_observe(&instance->ops, &instance->observation, observer);
    instance->observation.tf32 = instance->spec.backend == BACKEND_CUDA && instance->spec.numerics.tf32;
}

static void destroy(Engine *engine)
{
    Instance *instance = instance_of(engine);
    if (instance->arena.base)
        instance->ops.release(&instance->ops, instance->arena.base, instance->arena.used);
    if (instance->ops.close)
        instance->ops.close(&instance->ops);
    clear_layout(instance);
    layout_destroy(&engine->layout);
    free(instance->exchange.staging);
    free(instance->turns);
    free(instance);
}

Engine *instance_create(const EngineSpec *spec, size_t memory_limit, Error *error)
{
    Instance *instance = allocate(1, sizeof *instance);
    Engine *engine = &instance->engine;
    instance->spec = *spec;
    engine->layout = layout_create(&spec->model);
    bool ok = ops_open(&instance->ops, spec->backend, &spec->numerics, extent_of(spec), error);
    if (ok) {
        instance->micro_batch = choose_micro_batch(spec, &instance->ops);
        ok = allocate_arena(instance, memory_limit, error);
    }
    if (ok && instance->exchange.ranks && backend_is_device(spec->backend))
        ok = exchange_stage_on_host(&instance->exchange, error);
    if (!ok) {
        destroy(engine);
        return NULL;
    }
    engine->precision = sizeof(real_t) == sizeof(float) ? PRECISION_F32 : PRECISION_F64;
    engine->isa = instance->ops.isa;
    engine->ranks = spec->ranks;
    engine->check = check;
    engine->observe = observe;
    engine->destroy = destroy;
    install_inference(engine);
    install_tensors(engine);
    install_training(engine);
    observe(engine, spec->observer);
    return engine;
}
