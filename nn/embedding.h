/* out = embedding[token], plus a fixed vector for the position in the hslm architecture. */
#pragma once

#include "nn/layer.h"

typedef struct {
    const ParamTensor *table;
    Tensor positions, out;
} Embedding;

Embedding embedding_create(const Builder *builder);
Tensor embedding(const Pass *pass, const Embedding *layer);
void embedding_backward(const Pass *pass, const Embedding *layer); /* from d.residual */
