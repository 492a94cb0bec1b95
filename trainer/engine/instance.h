/* What lies behind an Engine. Built per precision. */
#pragma once

#include "kernels/observe/observer.h"
#include "nn/model.h"
#include "optim/optimizer.h"
#include "trainer/engine/engine.h"
#include "trainer/engine/exchange.h"

typedef struct Instance Instance;

/* A shard that this rank computes. Its address tells one list of calls from another. */
typedef struct {
    Instance *instance;
    int shard;
    real_t *gradient;
} Turn;

struct Instance {
    Engine engine; /* first, so that the two pointers are one */
    EngineSpec spec;
    Ops ops;
    Observation observation;
    Arena arena;
    int micro_batch;

    Parameters parameters;
    Model model;
    Rounder rounder; /* as outside a step */
    Token *windows;  /* a batch or a slice of them, whichever is more */
    real_t *losses;  /* one for each of their positions */

    /* Only in an engine that trains. */
    Optimizer optimizer;
    ActivationGradients activation_gradients;
    real_t *gradient;       /* a flat block, and after it the sum of the losses */
    real_t *shard_gradient; /* the same, for each shard but the first */

    /* Only on several ranks. */
    Exchange exchange;
    Turn *turns;
};

static inline int shards_of_a_rank(const EngineSpec *spec)
{
    return spec->shards / ranks_count(spec->ranks);
}

static inline Instance *instance_of(Engine *engine)
{
    return (Instance *)engine;
}

/* Each fills in one file's methods. */
void install_inference(Engine *engine);
void install_tensors(Engine *engine);
void install_training(Engine *engine); /* also makes the turns */

/* The one symbol that each build shows, as instance_create_f32 and instance_create_f64. */
Engine *instance_create(const EngineSpec *spec, size_t memory_limit, Error *error);
