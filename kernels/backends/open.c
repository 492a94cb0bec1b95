/* Puts a back end's table together. */
#include <omp.h>

#include "kernels/cpu/isa.h"
#include "kernels/observe/wrappers.h"
#include "kernels/tables.h"

static void install_simd(Ops *ops, Isa isa)
{
#if defined(__x86_64__)
    if (isa == ISA_AVX2) {
        install_avx2(ops);
        install_rounding_avx2(ops);
    }
    if (isa == ISA_AVX512) {
        install_avx512(ops);
        install_rounding_avx512(ops);
    }
#elif defined(__aarch64__)
    if (isa == ISA_NEON) {
        install_neon(ops);
        install_rounding_neon(ops);
    }
#endif
}

/* Starts from the plain ops. Each later step overrides some of the entries. */
static bool install_cpu(Ops *ops, BackendKind backend, const Numerics *numerics, Error *error)
{
    Isa isa;
    if (!isa_choose(&isa, error))
        return false;
    ops->isa = isa_name(isa);
    ops->threads = omp_get_max_threads();
    ops->micro_batch_tokens = BY_PRECISION(384, 336);
    BY_PRECISION(install_plain_sums32, install_plain_sums64)(ops);
    install_simd(ops, isa);
    if (backend == BACKEND_OPENBLAS && !install_openblas(ops, error))
        return false;
    install_sum_widths(ops, numerics);
    return true;
}

bool ops_open(Ops *ops, BackendKind backend, const Numerics *numerics, Extent extent, Error *error)
{
    *ops = (Ops){.extent = extent};
    bool installed =
        backend == BACKEND_CUDA ? install_cuda(ops, numerics, error) : install_cpu(ops, backend, numerics, error);
    if (installed)
        ops_wrap(ops);
    return installed;
}
