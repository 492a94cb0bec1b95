/* The loop that fma_peak times: independent chains of FMAs that touch no memory. */
#include "base/math/vec.h"
#include "kernels/cpu/peak.h"

double fma_loop(int rounds)
{
    /* Enough chains to keep every FMA unit busy (latency × units), and few enough to stay in registers. */
    enum { CHAINS = VEC_BYTES == 32 ? 12 : 24 };
    Vec sums[CHAINS], a = vec_splat((real_t)0.3), b = vec_splat((real_t)0.7);
    unrolled_for (int i = 0; i < CHAINS; i++)
        sums[i] = vec_splat((real_t)i);
    for (int round = 0; round < rounds; round++) {
        unrolled_for (int i = 0; i < CHAINS; i++) {
            sums[i] = vec_fma(a, b, sums[i]);
            __asm__ volatile("" : "+" VEC_REGISTER(sums[i])); /* keeps the compiler from removing the work */
        }
    }
    return 2.0 * LANES * CHAINS * rounds;
}
