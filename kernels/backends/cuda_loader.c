/* Loads the CUDA back end. It is a module of its own, so that the program starts without CUDA's libraries. */
#include "base/math/float_modes.h"
#include "base/version.h"
#include "kernels/cuda/module.h"
#include "kernels/tables.h"

bool install_cuda(Ops *ops, const Numerics *numerics, Error *error)
{
    ModuleRequest request = {
        .file = "cuda-" BY_PRECISION("f32", "f64") ".so",
        .symbol = "hslm_cuda_module",
        .stamp = {hslm_commit, sizeof(Ops)},
        .feature = "CUDA",
        .how_to_build = "build it where nvcc 11.8 or later is on the PATH, or use --backend cpu",
        .name = "the cuda back end",
        .how_to_load = "install cuBLAS or add its folder to LD_LIBRARY_PATH, or use --backend cpu",
    };
    const CudaModule *module = module_load(&request, error);
    if (!module) {
        error_prepend(error, "backend: ");
        return false;
    }
    bool opened = module->open(ops, numerics, error);
    float_modes_reset(); /* CUDA has loaded libraries of its own */
    return opened;
}
