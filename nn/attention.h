/* Causal multi-head self-attention with rotary positions (RoPE), with its norm and its residual connection. */
#pragma once

#include "nn/linear.h"
#include "nn/norm.h"

typedef struct {
    Name name;
    Name rounded_name; /* of the extra backward call that rounded attention weights need */
    Norm norm;
    Linear q, k, v, o;
    Rotation rotation;
    real_t scale;
    Tensor queries, keys, values, weights, mixed, out;
} SelfAttention;

/* The width of `weights`: T columns for each head, padded to whole cache lines. */
static inline size_t attention_weight_cols(const ModelSpec *spec)
{
    return (size_t)spec->heads * whole_lines(spec->context);
}

SelfAttention attention_create(const Builder *builder, Rotation rotation);

/* Returns layer->out. */
Tensor attention(const Pass *pass, const SelfAttention *layer, Tensor x);

/* Replaces dout in pass->d.residual with dx, and adds to the parameters' gradients. x is the forward pass's input. */
void attention_backward(const Pass *pass, const SelfAttention *layer, Tensor x);
