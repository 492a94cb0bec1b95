/* A model's shape, and the parameter segments that follow from it. Built once, for both precisions. */
#pragma once

#include <stddef.h>

#include "nn/architecture.h"

typedef enum { PARAM_MATRIX, PARAM_EMBEDDING, PARAM_GAIN, PARAM_BIAS } ParamKind;

typedef struct {
    char name[32]; /* such as "blocks.1.up" */
    ParamKind kind;
    int block;           /* -1 outside the blocks */
    bool ternary;        /* never with QUANTIZER_NONE */
    int rows, cols;      /* [in][out]; a gain or bias has one row, and one dimension in files */
    size_t offset, size; /* in values, within the flat block of all parameters */
} ParamTensor;

typedef struct {
    ParamTensor *tensors;
    int count;
    size_t parameters, ternary_parameters;
} Layout;

Layout layout_create(const ModelSpec *model);
void layout_destroy(Layout *layout);

/* The segment `name` of `block` (-1 for none), or NULL. */
const ParamTensor *layout_find(const Layout *layout, int block, const char *name);

static inline bool param_is_vector(const ParamTensor *param)
{
    return param->kind == PARAM_GAIN || param->kind == PARAM_BIAS;
}
