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

static void close_cpu(Ops *ops)
{
    team_destroy(ops->team);
}

/* On a few cores, a micro-batch is as large as suits their caches. On many, it grows so that each has several tasks.
 * OpenBLAS's bits depend on its size, so there it must not follow the threads. */
static int micro_batch_tokens(BackendKind backend, int threads)
{
    enum { FEWEST = BY_PRECISION(384, 336), PER_THREAD = BY_PRECISION(96, 48) };
    return backend == BACKEND_OPENBLAS ? FEWEST : max_int(FEWEST, PER_THREAD * threads);
}

/* Starts from the plain ops. Each later step overrides some of the entries. */
static bool install_cpu(Ops *ops, BackendKind backend, const Numerics *numerics, Error *error)
{
    Isa isa;
    if (!isa_choose(&isa, error))
        return false;
    ops->isa = isa_name(isa);
    ops->threads = omp_get_max_threads();
    ops->micro_batch_tokens = micro_batch_tokens(backend, ops->threads);
    ops->attention_cache = 4 << 20; /* about a last-level cache. It is a constant, so that traces match everywhere */
    BY_PRECISION(install_plain_sums32, install_plain_sums64)(ops);
    install_simd(ops, isa);
    if (backend == BACKEND_OPENBLAS && !install_openblas(ops, error))
        return false;
    install_sum_widths(ops, numerics);
    ops->team = team_create(ops->threads);
    ops->close = close_cpu;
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
