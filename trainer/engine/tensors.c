/* Setting and reading an engine's tensors. */
#include "trainer/engine/instance.h"

static real_t *group_values(Instance *instance, TensorGroup group)
{
    real_t *blocks[TENSOR_GROUPS] = {instance->parameters.values, instance->optimizer.m, instance->optimizer.v};
    return blocks[group];
}

static void read_values(Engine *engine, TensorGroup group, size_t offset, size_t count, void *values)
{
    Instance *instance = instance_of(engine);
    instance->ops.download(&instance->ops, values, group_values(instance, group) + offset, count * sizeof(real_t));
}

static void write_values(Engine *engine, TensorGroup group, size_t offset, size_t count, const void *values)
{
    Instance *instance = instance_of(engine);
    instance->ops.upload(&instance->ops, group_values(instance, group) + offset, values, count * sizeof(real_t));
}

static void requantize(Engine *engine)
{
    Instance *instance = instance_of(engine);
    for (int param = 0; param < engine->layout.count; param++)
        parameters_requantize(&instance->ops, &instance->parameters, &instance->rounder, param);
}

static void initialize(Engine *engine, uint64_t seed, uint64_t nudge)
{
    Instance *instance = instance_of(engine);
    parameters_initialize(&instance->ops, &instance->parameters, seed, nudge);
    requantize(engine);
}

static double read_trits(Engine *engine, int param, int8_t *trits)
{
    Instance *instance = instance_of(engine);
    const Weights *weights = &instance->parameters.weights[param];
    TritSummary summary;
    instance->ops.download(&instance->ops, trits, weights->trits, engine->layout.tensors[param].size);
    instance->ops.download(&instance->ops, &summary, weights->summary, sizeof summary);
    return (double)summary.alpha;
}

static double zero_share(Engine *engine)
{
    Instance *instance = instance_of(engine);
    return parameters_trit_shares(&instance->ops, &instance->parameters).zero;
}

void install_tensors(Engine *engine)
{
    engine->initialize = initialize;
    engine->read = read_values;
    engine->write = write_values;
    engine->requantize = requantize;
    engine->read_trits = read_trits;
    engine->zero_share = zero_share;
}
