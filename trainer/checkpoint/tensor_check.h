/* Finding a tensor that holds a NaN or an infinity. */
#pragma once

#include "trainer/engine/engine.h"

typedef struct {
    char text[48];
} TensorName;

TensorName tensor_name(TensorGroup group, const ParamTensor *param); /* as in files: "optimizer.m.blocks.0.q" */

/* Looks through the first `groups` groups. If it returns false, `culprit` names the first such tensor. */
bool tensors_are_finite(Engine *engine, int groups, TensorName *culprit);
