/* The feed-forward layer with its residual connection: either ReLU, or SwiGLU after a norm. */
#pragma once

#include "nn/linear.h"
#include "nn/norm.h"

typedef struct {
    Linear up, down;
    Tensor hidden, out;

    bool gated; /* SwiGLU, which alone uses the fields below */
    Name name;
    Norm norm;
    Linear gate;
    Tensor gates, ups;
} FeedForward;

FeedForward feed_forward_create(const Builder *builder);

/* Returns layer->out. */
Tensor feed_forward(const Pass *pass, const FeedForward *layer, Tensor x);

/* Replaces dout in pass->d.residual with dx, and adds to the parameters' gradients. x is the forward pass's input. */
void feed_forward_backward(const Pass *pass, const FeedForward *layer, Tensor x);
