/* A linear layer with a ternary or a dense matrix. The caller owns its input and output, and gives the epilogue: what
 * is fused onto the end of the matmul, such as ReLU or a residual connection. */
#pragma once

#include "nn/layer.h"

typedef struct {
    Name name;
    const ParamTensor *matrix, *bias; /* bias may be NULL */
    Weights *weights;                 /* the matrix as matmuls read it; Parameters owns it */
    Sparse sparse;

    bool int8;         /* which alone uses the fields below */
    Int8Rows input;    /* x, rounded, and kept for the backward pass */
    bool shares_input; /* the layer before has already rounded it */
    bool dithers;      /* dy is rounded stochastically */
    Name x_name, dy_name;
} Linear;

/* `matrix` and `bias` name parameter tensors. The layer has no bias if that is NULL, or the architecture lacks it. */
Linear linear_create(const Builder *builder, const char *matrix, const char *bias);

/* Makes a layer with no bias that always runs after `first`, on the same input. */
Linear linear_create_after(const Builder *builder, const char *matrix, const Linear *first);

/* Makes a layer with no bias whose matrix is the transpose of the embedding `table`. Traces call it `name`. */
Linear linear_create_tied(const Builder *builder, const char *name, const char *table);

/* In int8, the backward pass takes at most this many of a layer's outputs at a time. */
static inline int piece_width(int outputs)
{
    return min_int(outputs, INT8_DEPTH_MAX);
}

/* Writes y. The layer puts its own bias in the epilogue. */
void linear(const Pass *pass, const Linear *layer, Tensor x, Tensor y, Epilogue epilogue);

/* Writes dx, and adds to the parameters' gradients. x is the forward pass's input, of which int8 kept its own copy. */
void linear_backward(const Pass *pass, const Linear *layer, Tensor x, Tensor dy, Tensor dx, Epilogue epilogue);
