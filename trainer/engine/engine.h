/* The seam between code that is built once and code that is built per precision. An engine owns a model, its optimizer
 * and a back end. No signature has a real_t, and every double that comes out is a real_t, widened exactly.
 * Engines use as many threads as OpenMP is set to when they are created. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/token.h"
#include "kernels/observe/op_call.h"
#include "nn/layout.h"
#include "optim/schedule.h"
#include "trainer/ranks/ranks.h"

typedef struct {
    ModelSpec model;
    OptimizerSpec optimizer;
    Precision precision;
    BackendKind backend;
    int batch;          /* windows a step; 0 makes an engine that cannot train, with no gradient or moments */
    int loss_positions; /* 0: all */
    AttentionGrad attention_grad;
    int micro_batch;  /* windows in flight at once; 0 lets the back end choose */
    int shards; /* from 1 to batch */
    Numerics numerics;
    Observer *observer; /* optional, and the caller's: told of each op */
    const Ranks *ranks; /* optional, and the caller's; their count divides `shards` */
} EngineSpec;

typedef enum { TENSORS_PARAMETERS, TENSORS_MOMENT1, TENSORS_MOMENT2, TENSOR_GROUPS } TensorGroup;

typedef struct {
    double loss, grad_norm, rate;
    double flipped_share; /* of all trits, by this update */
    bool diverged;        /* the loss or the gradient was not finite, and nothing was updated */
    int bad_tensor;      /* then the first segment whose gradient is not finite, or -1 */
} StepResult;

typedef struct Engine Engine;
struct Engine {
    Precision precision; /* from sizeof(real_t), not from the spec */
    const char *isa;     /* the code path in use, such as "avx2" */
    Layout layout;

    /* The spec's. They call `step` and `evaluate` together and with the same arguments, share the work, and each gets
     * the whole result. A rank whose back end fails still does its part, so follow each with ranks_agree. */
    const Ranks *ranks;

    /* The initial values of a new run. A nudge other than 0 seeds the twin's changes. */
    void (*initialize)(Engine *, uint64_t seed, uint64_t nudge);

    /* Copy `count` values of the engine's precision, from `offset` in a group's flat block. Call `requantize` after the
     * last write of parameters. */
    void (*read)(Engine *, TensorGroup, size_t offset, size_t count, void *values);
    void (*write)(Engine *, TensorGroup, size_t offset, size_t count, const void *values);
    void (*requantize)(Engine *);

    /* A ternary segment's trits, [in][out]; returns its α. */
    double (*read_trits)(Engine *, int param, int8_t *trits);
    double (*zero_share)(Engine *); /* of all trits; 0 when there are none */

    /* The update that follows `schedule`. windows: batch × (context + 1) tokens. False if the back end itself failed.
     */
    bool (*step)(Engine *, const Token *windows, Schedule schedule, StepResult *, Error *);

    /* windows: count × (context + 1) tokens. losses: count × context, in nats. context is at most the model's. */
    bool (*evaluate)(Engine *, const Token *windows, int count, int context, double *losses, Error *);

    /* The mean of values[0], values[stride], ..., summed in the engine's precision and order. */
    double (*mean)(Engine *, const double *values, size_t count, size_t stride);

    /* logits: (length - first) × vocab, for positions first … length - 1 of one window. The keys and values of earlier
     * positions are those of the calls since the last one with first = 0; `step` and `evaluate` overwrite them. */
    bool (*logits)(Engine *, const Token *window, int first, int length, double *logits, Error *);

    /* False once the back end has failed, after which what is read means nothing. Ask before keeping any of it. */
    bool (*check)(Engine *, Error *);

    /* Replaces the spec's observer. With NULL the ops run unwrapped. */
    void (*observe)(Engine *, Observer *);

    void (*destroy)(Engine *);
};

/* The caller has checked the spec's ranges. A shape that needs more than `memory_limit` bytes, or on a GPU more than
 * is free there, is refused at once, with the estimate. The parameters are zero until `initialize` or `write`. */
Engine *engine_create(const EngineSpec *spec, size_t memory_limit, Error *error);

static inline size_t precision_bytes(Precision precision)
{
    return precision == PRECISION_F32 ? sizeof(float) : sizeof(double);
}
