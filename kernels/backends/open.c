/* Puts a back end's table together. */
#include <omp.h>

#include "kernels/cpu/isa.h"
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

bool ops_open(Ops *ops, BackendKind backend, const Numerics *numerics, Extent extent, Error *error)
{
    if (backend == BACKEND_CUDA) {
        *ops = (Ops){.extent = extent};
        return install_cuda(ops, numerics, error);
    }
    Isa isa;
    if (!isa_choose(&isa, error))
        return false;
    *ops = (Ops){.isa = isa_name(isa),
                 .threads = omp_get_max_threads(),
                 .micro_batch_tokens = BY_PRECISION(384, 336),
                 .extent = extent};
    BY_PRECISION(install_plain_sums32, install_plain_sums64)(ops);
    install_simd(ops, isa);
    if (backend == BACKEND_OPENBLAS && !install_openblas(ops, error))
        return false;
    install_sum_widths(ops, numerics);
    return true;
}
