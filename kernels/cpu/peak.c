#include "kernels/cpu/peak.h"

#include "base/os/clock.h"

typedef double FmaLoop(int rounds);
FmaLoop fma_loop_avx2_f32, fma_loop_avx2_f64, fma_loop_avx512_f32, fma_loop_avx512_f64, fma_loop_neon_f32,
    fma_loop_neon_f64;

typedef struct {
    FmaLoop *loop;
    double deadline;
    _Atomic int64_t *flop;
} PeakArgs;

/* All threads run until the same deadline, so a slow or shared core adds just what it manages. */
static void run_to_deadline(const void *args, Range tasks)
{
    const PeakArgs *peak = args;
    double flop = 0;
    while (clock_seconds() < peak->deadline)
        flop += peak->loop(5000);
    *peak->flop += (int64_t)flop;
}

double fma_peak(Team *team, int threads, Isa isa, Precision precision)
{
    static FmaLoop *const loops[ISA_COUNT][2] = {
        [ISA_PLAIN] = {NULL, NULL},
#if defined(__x86_64__)
        [ISA_AVX2] = {fma_loop_avx2_f32, fma_loop_avx2_f64},
        [ISA_AVX_VNNI] = {fma_loop_avx2_f32, fma_loop_avx2_f64},
        [ISA_AVX512] = {fma_loop_avx512_f32, fma_loop_avx512_f64},
        [ISA_AVX512_VNNI] = {fma_loop_avx512_f32, fma_loop_avx512_f64},
#elif defined(__aarch64__)
        [ISA_NEON] = {fma_loop_neon_f32, fma_loop_neon_f64},
        [ISA_NEON_DOT] = {fma_loop_neon_f32, fma_loop_neon_f64},
#endif
    };
    FmaLoop *loop = loops[isa][real_precision(precision)];
    if (!loop)
        return 0;
    _Atomic int64_t flop = 0;
    double began = clock_seconds();
    team_for(team, threads, 1, run_to_deadline, &(PeakArgs){loop, began + 0.005, &flop});
    return (double)flop / (clock_seconds() - began);
}
