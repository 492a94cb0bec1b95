#include "base/math/vec.h"
#include "kernels/cpu/peak.h"

double fma_loop(int rounds)
{
    enum { CHAINS = VEC_BYTES == 32 ? 12 : 24 }; /* more than latency × ports, and fewer than the registers */
    Vec sums[CHAINS], a = vec_all((real_t)0.3), b = vec_all((real_t)0.7);
    unrolled_for (int i = 0; i < CHAINS; i++)
        sums[i] = vec_all((real_t)i);
    for (int round = 0; round < rounds; round++) {
        unrolled_for (int i = 0; i < CHAINS; i++) {
            sums[i] = vec_fma(a, b, sums[i]);
            __asm__ volatile("" : "+" VEC_REGISTER(sums[i])); /* so that the work is done */
        }
    }
    return 2.0 * LANES * CHAINS * rounds;
}
