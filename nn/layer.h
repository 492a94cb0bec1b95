/* What all layers share. A layer has a `create` function, a forward pass and a backward pass. It owns its output, and
 * the activations that its backward pass needs. The passes only call ops, and make the same calls in every step.
 *
 * An activation has one row for each token. Comments in nn/ give shapes as [rows][columns], with these letters:
 *
 *     N  tokens in flight (windows × positions)     E  embed      V  vocab
 *     T  context                                    H  hidden     D  head width
 *     Q  heads × D, which is E unless a config says otherwise     K  kv_heads × D
 *
 * dx is the gradient of the loss with respect to x, and has the shape of x. `·` multiplies element by element.
 *
 * Activations have room for a whole micro-batch, and layers pass them to each other at that size. `in_flight` cuts one
 * down to the N rows in use, just before an op gets it. */
#pragma once

#include <assert.h>

#include "nn/parameters.h"

/* Room for a linear layer's dy in int8, rounded for dx and then for dW. */
typedef struct {
    Int8Rows by_rows;
    Int8Columns by_columns;
} RoundingRoom;

/* The gradients of activations. All blocks use the same ones in turn. */
typedef struct {
    Tensor residual;        /* [N][E]. Each layer's backward pass reads it, and leaves it for the layer before */
    Tensor normed, hidden;  /* [N][E] and [N][H] */
    Tensor mixed, q;        /* [N][Q] */
    Tensor k_sent, v_sent;  /* [N][Q]: what each query head sends to its keys and values */
    Tensor k, v;            /* [N][K]: the sums of those over each group, or the same tensors if K = Q */
    Tensor unwanted;        /* [N][Q], over `normed` */
    real_t *attention_room; /* AttentionGradient.room */
    Tensor table;           /* only with a tied head: [V][E], the embedding's own share of its gradient */

    /* Only in int8. The first serves the blocks' linear layers, and the second lies over the same memory. */
    RoundingRoom rounded, rounded_in_head;
} ActivationGradients;

/* One micro-batch's forward and backward pass. */
typedef struct {
    const Ops *ops;
    Span span;
    Rounder rounder;
    real_t *values; /* the flat array of parameters */

    /* Only the backward pass needs these. */
    real_t *gradient; /* the flat array that the parameters' gradients are added to */
    Accumulation accumulation;
    AttentionGrad attention_grad;
    ActivationGradients d;
} Pass;

/* What a layer's `create` needs. */
typedef struct {
    const Ops *ops;
    Arena *arena;
    const ModelSpec *spec;
    ModelTraits traits;
    Parameters *parameters;
    size_t rows;        /* of a whole micro-batch */
    Arena *cache_arena; /* for keys and values, which each block keeps in any case */
    int block;          /* the one being built, or -1 outside the blocks */
    Tensor short_lived; /* only in int8: see new_short_lived */
} Builder;

/* What traces call a layer's ops. */
typedef struct {
    char text[48];
} Name;

static inline Name layer_name(const Builder *builder, const char *part)
{
    Name name;
    layout_name(name.text, sizeof name.text, builder->block, part);
    return name;
}

/* Returns a parameter tensor of the block being built, or NULL if `part` is NULL or the architecture has none. */
static inline const ParamTensor *find_param(const Builder *builder, const char *part)
{
    return part ? layout_find(builder->parameters->layout, builder->block, part) : NULL;
}

static inline Tensor new_activation(const Builder *builder, size_t cols)
{
    return arena_tensor(builder->arena, builder->rows, cols);
}

/* Returns an activation that lies over a wider one. */
static inline Tensor activation_within(Tensor room, size_t cols)
{
    assert(!room.data || cols <= (size_t)room.cols);
    return (Tensor){room.data, room.rows, (int)cols, (ptrdiff_t)padded_stride(cols)};
}

/* Returns an activation with a column for each of the heads' values. QK-norm takes each head as a row of its own, so
 * with it the rows have no padding. */
static inline Tensor new_head_activation(const Builder *builder, size_t cols)
{
    Tensor t = new_activation(builder, cols);
    t.stride = builder->spec->qk_norm ? t.cols : t.stride;
    return t;
}

/* Returns an activation whose floats, in int8, no backward pass needs: the linear layers that read it keep a rounded
 * copy. There all such activations are the same memory. They are each norm's output, attention's `mixed`, SwiGLU's
 * `hidden`, and attention's output before a ReLU layer.
 *
 * So each must be done with before the next is written. A linear layer may write over its own input, since it rounds
 * all of that first. */
static inline Tensor new_short_lived(const Builder *builder, size_t cols)
{
    if (!builder->parameters->int8)
        return new_activation(builder, cols);
    return activation_within(builder->short_lived, cols);
}

/* Returns the N rows that this pass computes. An optional tensor that is left out stays so. */
static inline Tensor in_flight(const Pass *pass, Tensor t)
{
    return t.data ? tensor_rows(t, pass->span.first, pass->span.windows * span_queries(pass->span)) : t;
}
