/* Opens an instance's back end, and lays out all its tensors in one arena. */
#include "trainer/engine/instance.h"

#include "base/memory.h"
#include "base/os/threads.h"

/* Returns the most windows that can be in flight: those of a shard. An engine that cannot train has a fixed limit
 * instead, so that a model that was trained on a large machine opens on a small one. */
static int most_windows(const EngineSpec *spec)
{
    enum { INFERENCE_TOKENS_MAX = 4096 };
    return max_int(1, spec->batch ? divide_up(spec->batch, spec->shards) : INFERENCE_TOKENS_MAX / spec->model.context);
}

/* Where the size of a micro-batch changes no bit, the default can be fitted to the batch and to the memory. */
static bool may_fit_micro_batch(const EngineSpec *spec)
{
    return has_plain_bits(spec->backend, spec->precision) && !spec->micro_batch;
}

/* A micro-batch is a multiple of this many windows, so that it cuts no block of an int8 weight gradient. */
static int micro_batch_unit(const EngineSpec *spec)
{
    int context = spec->model.context;
    return spec->precision == PRECISION_INT8 && spec->batch ? token_blocks(context).group / context : 1;
}

/* Returns the largest micro-batch of at most `wanted` windows, or else the smallest. If it may be fitted, the last is
 * about as large as the others, so that it leaves no threads idle. */
static int micro_batch_within(const EngineSpec *spec, int wanted)
{
    int unit = micro_batch_unit(spec), most = divide_up(most_windows(spec), unit);
    int units = max_int(1, min_int(wanted / unit, most));
    if (may_fit_micro_batch(spec))
        units = divide_up(most, divide_up(most, units));
    return min_int(units * unit, most_windows(spec));
}

/* Returns a shard's first window. The first `batch % shards` shards have one window more than the rest. */
static int shard_start(const EngineSpec *spec, int shard)
{
    return shard * (spec->batch / spec->shards) + min_int(shard, spec->batch % spec->shards);
}

/* Rank r computes shards r, r + ranks, ..., so each round yields consecutive shards, which are added at once. The
 * first shard is summed in the total itself, and all later ones can share one more array. */
static void lay_out_shards(Instance *instance)
{
    const EngineSpec *spec = &instance->spec;
    int ranks = ranks_count(spec->ranks), count = spec->shards / ranks;
    real_t *later = count > 1 ? arena_reals(&instance->arena, instance->engine.layout.parameters + 1) : NULL;
    instance->shard_count = count;
    instance->shards = allocate((size_t)count, sizeof(Shard));
    for (int i = 0, shard = ranks_own(spec->ranks); i < count; i++, shard += ranks)
        instance->shards[i] =
            (Shard){instance, shard_start(spec, shard), shard_start(spec, shard + 1), i ? later : instance->gradient};
}

/* Only the head's backward pass sums over the vocabulary. */
static size_t int8_room_size(const Builder *builder, Tensor logits)
{
    const Ops *ops = builder->ops;
    size_t for_blocks = ops->int8_room_size(ops, (int)builder->rows, block_width(builder->spec));
    size_t for_head = builder->parameters->trains ? ops->int8_room_size(ops, logits.rows, piece_width(logits.cols)) : 0;
    return for_blocks > for_head ? for_blocks : for_head;
}

static void lay_out(Instance *instance)
{
    const EngineSpec *spec = &instance->spec;
    const Layout *layout = &instance->engine.layout;
    Arena *arena = &instance->arena;
    Ops *ops = &instance->ops;
    size_t context = (size_t)spec->model.context, windows = (size_t)max_int(spec->batch, instance->micro_batch);

    ops->scratch = arena_take(arena, (size_t)ops->threads, ops->scratch_size);
    size_t rows = (size_t)instance->micro_batch * context;
    bool int8 = spec->precision == PRECISION_INT8, trains = spec->batch > 0;
    instance->parameters = parameters_create(ops, arena, layout, spec->model.quantizer, int8, trains);
    Builder builder = {ops, arena, &spec->model, model_traits(&spec->model), &instance->parameters, rows};
    instance->model = model_create(builder);
    if (int8)
        ops->int8_room = arena_take(arena, int8_room_size(&builder, instance->model.head.logits), 1);
    instance->rounder = rounder_create(&builder, &instance->model, &spec->numerics);
    instance->windows = arena_take(arena, windows * (context + 1), sizeof(Token));
    instance->targets = arena_take(arena, windows * (context + 1), sizeof(Token));
    instance->losses = arena_reals(arena, windows * context);
    if (!trains)
        return;
    instance->scored = spec->loss_positions ? spec->loss_positions : spec->model.context;
    instance->optimizer = optimizer_create(arena, &spec->optimizer, &spec->numerics, &instance->parameters);
    instance->activation_gradients = activation_gradients_create(&builder, &instance->model);
    instance->gradient = arena_reals(arena, layout->parameters + 1);
    lay_out_shards(instance);
    if (spec->ranks)
        instance->exchange = exchange_create(ops, arena, spec->ranks, instance->gradient, layout->parameters + 1);
}

/* Frees what lay_out allocated on the host. */
static void free_host_parts(Instance *instance)
{
    model_destroy(&instance->model);
    parameters_destroy(&instance->parameters);
    free(instance->shards);
}

/* Laying out a copy, in an arena that has no memory yet, gives the size. */
static size_t arena_bytes(const Instance *instance)
{
    Instance copy = *instance;
    lay_out(&copy);
    free_host_parts(&copy);
    return copy.arena.used;
}

/* Halves the micro-batch until the arena fits. One that is large only for the sake of many threads is not worth more
 * than half the memory. */
static void fit_micro_batch(Instance *instance, size_t available)
{
    enum { LARGE_TOKENS = 768 };
    while (instance->micro_batch > micro_batch_unit(&instance->spec)) {
        bool is_large = (int64_t)instance->micro_batch * instance->spec.model.context > LARGE_TOKENS;
        if (arena_bytes(instance) <= (is_large ? available / 2 : available))
            return;
        instance->micro_batch = micro_batch_within(&instance->spec, instance->micro_batch / 2);
    }
}

static bool allocate_arena(Instance *instance, size_t memory_limit, Error *error)
{
    const char *advice = "make the model, model.context, train.slice or --threads smaller";
    const Ops *ops = &instance->ops;
    size_t available = ops->available(ops, memory_limit);
    if (may_fit_micro_batch(&instance->spec))
        fit_micro_batch(instance, available);
    size_t bytes = arena_bytes(instance);
    if (!ops->check(ops, error))
        return false;
    if (bytes == SIZE_MAX)
        return refusal(error, "this shape needs more memory than can be addressed; %s", advice);
    if (bytes > available)
        return refusal(error, "this shape needs about %.0f MB of %s, but %.0f MB are available; %s",
                       (double)bytes / 1e6, ops->memory_name, (double)available / 1e6, advice);

    instance->arena.base = ops->allocate(ops, bytes);
    if (instance->arena.base)
        return true;
    if (!ops->check(ops, error))
        return false;
    return refusal(error, "this shape needs about %.0f MB of %s, which could not be had; %s", (double)bytes / 1e6,
                   ops->memory_name, advice);
}

bool instance_open(Instance *instance, size_t memory_limit, Error *error)
{
    const EngineSpec *spec = &instance->spec;
    const ModelSpec *model = &spec->model;
    Ops *ops = &instance->ops;
    int width = model_width(model);
    Extent extent = {.width = width, .context = model->context, .count = (size_t)width * (size_t)model->embed};
    if (!ops_open(ops, spec->backend, &spec->numerics, extent, error))
        return false;
    if (spec->precision == PRECISION_INT8 && !ops->int8_linear)
        return refusal(error, "precision: int8 cannot be trusted on %s; update that library, or use --precision f32",
                       ops->isa);

    instance->engine.layout = layout_create(model);
    instance->micro_batch =
        micro_batch_within(spec, spec->micro_batch ? spec->micro_batch : ops->micro_batch_tokens / model->context);
    if (spec->ranks && spec->ranks->memory_share < (double)memory_limit)
        memory_limit = (size_t)spec->ranks->memory_share;
    if (!allocate_arena(instance, memory_limit, error) || !threads_start(error))
        return false;
    lay_out(instance);
    instance->host_windows =
        allocate((size_t)max_int(spec->batch, instance->micro_batch) * (model->context + 1), sizeof(Token));
    if (!ops->check(ops, error))
        return false;
    if (instance->exchange.ranks && backend_is_device(spec->backend))
        return exchange_stage_on_host(&instance->exchange, error);
    return true;
}

void instance_upload_windows(Instance *instance, const Token *windows, size_t count)
{
    const Ops *ops = &instance->ops;
    for (size_t i = 0; i < count; i++)
        instance->host_windows[i] = token_id(windows[i]);
    ops->upload(ops, instance->windows, instance->host_windows, count * sizeof *windows);
    ops->upload(ops, instance->targets, windows, count * sizeof *windows);
}

void instance_destroy(Engine *engine)
{
    Instance *instance = instance_of(engine);
    Ops *ops = &instance->ops;
    if (instance->arena.base)
        ops->release(ops, instance->arena.base, instance->arena.used);
    if (ops->close)
        ops->close(ops);
    free_host_parts(instance);
    layout_destroy(&engine->layout);
    free(instance->host_windows);
    free(instance->exchange.staging);
    free(instance);
}
