#include "kernels/cpu/isa.h"

#include <stdlib.h>
#include <string.h>

const char *isa_name(Isa isa)
{
    static const char *const names[ISA_COUNT] = {"plain", "neon", "avx2", "avx512"};
    return names[isa];
}

bool isa_supported(Isa isa)
{
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                __builtin_cpu_supports("bmi2");
    if (isa == ISA_AVX2)
        return avx2;
    if (isa == ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (isa == ISA_NEON)
        return true;
#endif
    return isa == ISA_PLAIN;
}

bool isa_choose(Isa *isa, Error *error)
{
    const char *forced = getenv("HSLM_ISA");
    for (int candidate = ISA_COUNT - 1; candidate >= 0; candidate--) {
        *isa = (Isa)candidate;
        if (isa_supported(*isa) && (!forced || !*forced || strcmp(forced, isa_name(*isa)) == 0))
            return true;
    }
    error_set(error, ERROR_REFUSED,
              "HSLM_ISA: this machine has no \"%s\" code path; unset it, or choose from:", forced);
    for (int candidate = 0; candidate < ISA_COUNT; candidate++)
        if (isa_supported((Isa)candidate))
            error_append(error, " %s", isa_name((Isa)candidate));
    return false;
}
