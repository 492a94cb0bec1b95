/* The whole model, in either architecture, with room for one slice of windows. */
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
    VsaStage vsa;
    Block *blocks;
    Norm head_norm;
    Linear head;
    Tensor logits;
} Model;

Model model_create(Builder builder);
void model_destroy(Model *model);
ActivationGradients activation_gradients_create(const Builder *builder);
Rounder rounder_create(const Builder *builder, const Numerics *numerics); /* keeps the pointer */

/* Returns the logits of the rows in flight. */
Tensor model_forward(const Pass *pass, const Model *model);

/* Adds to pass->gradient, once the logits have been overwritten with their gradient. */
void model_backward(const Pass *pass, const Model *model);
