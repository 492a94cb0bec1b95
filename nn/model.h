/* The whole model: the embedding, the blocks and the output head, with activations for one micro-batch. */
#pragma once

#include "nn/attention.h"
#include "nn/embedding.h"
#include "nn/feed_forward.h"
#include "nn/vsa.h"

typedef struct {
    SelfAttention attention;
    FeedForward feed_forward;
    VsaStage vsa;
} Block;

typedef struct {
    ModelSpec spec;
    Embedding embedding;
    VsaStage vsa; /* the stream's first stage */
    AttentionMemory attention_memory;
    Block *blocks;
    Norm head_norm;
    Linear head;
    Tensor logits;
} Model;

Model model_create(Builder builder);
void model_destroy(Model *model);
ActivationGradients activation_gradients_create(const Builder *builder, const Model *model);

/* Makes a rounder for use outside a step, with room for the model's rounded copies. It keeps `numerics`. */
Rounder rounder_create(const Builder *builder, const Model *model, const Numerics *numerics);

/* Returns the logits of the rows in flight. */
Tensor model_forward(const Pass *pass, const Model *model);

/* Adds to pass->gradient. The caller has overwritten the logits with their gradient, as `cross_entropy` does. */
void model_backward(const Pass *pass, const Model *model);
