/* What lib/hslm/cuda-f32.so and cuda-f64.so show to the program. Ops is no stable interface, so a module works only
 * with the program that it was built with. */
#pragma once

#include "base/os/module.h"
#include "kernels/ops.h"

typedef struct {
    ModuleStamp stamp;
    bool (*open)(Ops *ops, const Numerics *numerics, Error *error); /* given ops->extent, fills in the rest */
} CudaModule;

extern const CudaModule hslm_cuda_module;
