/* What all layers share. A layer owns the activations that its backward pass needs. Tensors that pass between layers
 * have room for a whole slice, and `in_flight` cuts them down to the rows in use. */
#pragma once

#include <stdio.h>

#include "nn/parameters.h"

/* Gradients on their way down, which the blocks use in turn. Each is slice × embed, or slice × hidden. */
typedef struct {
    Tensor residual, normed, mixed, q, k, v, hidden;
} ActivationGradients;

/* One slice's trip through the model. */
typedef struct {
    const Ops *ops;
    Span span;
    Rounder rounder;
    real_t *values;   /* the flat block of parameters */
    real_t *gradient; /* from here on, for the backward pass only */
    Accumulation accumulation;
    AttentionGrad attention_grad;
    ActivationGradients d;
} Pass;

typedef struct {
    const Ops *ops;
    Arena *arena;
    const ModelSpec *spec;
    Parameters *parameters;
    size_t rows; /* of a whole slice */
    int block;   /* being built, or -1 */
} Builder;

typedef struct {
    char text[48];
} Name;

static inline Name layer_name(const Builder *builder, const char *part)
{
    Name name;
    if (builder->block < 0)
        snprintf(name.text, sizeof name.text, "%s", part);
    else
        snprintf(name.text, sizeof name.text, "blocks.%d.%s", builder->block, part);
    return name;
}

/* NULL if the architecture has no such segment. */
static inline const ParamTensor *find_param(const Builder *builder, const char *name)
{
    return name ? layout_find(builder->parameters->layout, builder->block, name) : NULL;
}

static inline Tensor new_activation(const Builder *builder, size_t cols)
{
    return arena_tensor(builder->arena, builder->rows, cols);
}

static inline Tensor in_flight(const Pass *pass, Tensor t)
{
    return t.data ? tensor_rows(t, pass->span.first, pass->span.windows * span_queries(pass->span)) : t;
}

/* The rows in flight, and those of earlier positions. */
static inline Tensor with_history(const Pass *pass, Tensor t)
{
    return tensor_rows(t, 0, pass->span.windows * pass->span.length);
}
