#include "trainer/checkpoint/tensor_check.h"

#include <math.h>

#include "trainer/checkpoint/tensor_stream.h"

TensorName tensor_name(TensorGroup group, const ParamTensor *param)
{
    static const char *const prefixes[TENSOR_GROUPS] = {"", "optimizer.m.", "optimizer.v."};
    TensorName name;
    snprintf(name.text, sizeof name.text, "%s%s", prefixes[group], param->name);
    return name;
}

static void check_values(void *finite, const void *values, size_t size)
{
    for (size_t i = 0; i < size / sizeof(double); i++)
        if (!isfinite(((const double *)values)[i]))
            *(bool *)finite = false;
}

bool tensors_are_finite(Engine *engine, int groups, TensorName *culprit)
{
    bool finite = true;
    for (int group = 0; finite && group < groups; group++)
        for (int i = 0; finite && i < engine->layout.count; i++) {
            *culprit = tensor_name(group, &engine->layout.tensors[i]);
            tensor_stream(engine, group, &engine->layout.tensors[i], PRECISION_F64, check_values, &finite);
        }
    return finite;
}
