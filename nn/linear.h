/* y = x W + bias, for a ternary or a dense W. */
#pragma once

#include "nn/layer.h"

typedef struct {
    const ParamTensor *matrix, *bias; /* bias may be NULL */
    Weights *weights;
    Sparse sparse;
} Linear;

Linear linear_create(const Builder *builder, const char *matrix, const char *bias);
void linear(const Pass *pass, const Linear *layer, Tensor x, Tensor y, Epilogue epilogue);

/* Adds to the layer's gradients, and computes dx = then(dy Wᵀ). */
void linear_backward(const Pass *pass, const Linear *layer, Tensor x, Tensor dy, Tensor dx, Epilogue epilogue);
