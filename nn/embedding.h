/* The token embedding, plus a fixed table of positions if the architecture has one. */
#pragma once

#include "nn/layer.h"

typedef struct {
    const ParamTensor *table;
    Tensor positions, out;
} Embedding;

Embedding embedding_create(const Builder *builder);

/* Returns layer->out. */
Tensor embedding(const Pass *pass, const Embedding *layer);

/* Reads dout from pass->d.residual, and adds to the table's gradient. */
void embedding_backward(const Pass *pass, const Embedding *layer);
