#include "kernels/cpu/peak.h"

#include "base/os/clock.h"

typedef double FmaLoop(int rounds);
FmaLoop fma_loop_avx2_f32, fma_loop_avx2_f64, fma_loop_avx512_f32, fma_loop_avx512_f64, fma_loop_neon_f32,
    fma_loop_neon_f64;

double fma_peak(Isa isa, Precision precision)
{
    static FmaLoop *const loops[ISA_COUNT][2] = {
        [ISA_PLAIN] = {NULL, NULL},
#if defined(__x86_64__)
        [ISA_AVX2] = {fma_loop_avx2_f32, fma_loop_avx2_f64},
        [ISA_AVX512] = {fma_loop_avx512_f32, fma_loop_avx512_f64},
#elif defined(__aarch64__)
        [ISA_NEON] = {fma_loop_neon_f32, fma_loop_neon_f64},
#endif
    };
    FmaLoop *loop = loops[isa][precision];
    if (!loop)
        return 0;
    /* All threads run until the same deadline, so a slow or shared core adds just what it manages. */
    double flop = 0, began = clock_seconds();
#pragma omp parallel reduction(+ : flop)
    while (clock_seconds() - began < 0.005)
        flop += loop(5000);
    return flop / (clock_seconds() - began);
}
