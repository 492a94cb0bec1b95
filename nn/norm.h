/* out = rms(x) · gain. */
#pragma once

#include "nn/layer.h"

typedef struct {
    Name name;
    const ParamTensor *gain; /* may be NULL */
    real_t *inverse;     /* 1 / rms of each row */
    Tensor out;
} Norm;

Norm norm_create(const Builder *builder, const char *name, const char *gain);
Tensor norm(const Pass *pass, const Norm *layer, Tensor x);

/* From d.normed: d.residual = the gradient of x, plus `add` if that is given. */
void norm_backward(const Pass *pass, const Norm *layer, Tensor x, Tensor add);
