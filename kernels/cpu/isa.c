#include "kernels/cpu/isa.h"

#include <stdlib.h>
#include <string.h>

const char *isa_name(Isa isa)
{
    static const char *const names[ISA_COUNT] = {"plain", "neon", "neondot", "avx2", "avxvnni", "avx512", "avx512vnni"};
    return names[isa];
}

#if defined(__x86_64__)
#include <cpuid.h>

/* Bits of XCR0, which says what registers the system saves at a task switch. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* This asks the CPU itself. GCC 12's __builtin_cpu_supports finds no feature if it does not know the vendor, as with
 * Hygon. */
static bool has_features(unsigned leaf_7_features, unsigned saved_registers)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT))
        return false;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, leaf_7_features))
        return false;
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return has_all(eax, saved_registers);
}

static bool has_vnni(Isa isa)
{
    unsigned last_subleaf, eax, ebx, ecx, edx;
    __cpuid_count(7, 0, last_subleaf, ebx, ecx, edx);
    if (isa == ISA_AVX512_VNNI)
        return has_all(ecx, bit_AVX512VNNI);
    __cpuid_count(7, 1, eax, ebx, ecx, edx);
    return last_subleaf >= 1 && has_all(eax, 1 << 4); /* bit_AVXVNNI is wrong before clang 14 */
}
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

bool isa_supported(Isa isa)
{
#if defined(__x86_64__)
    unsigned avx2 = bit_AVX2 | bit_BMI | bit_BMI2;
    if (isa == ISA_AVX2)
        return has_features(avx2, SAVES_YMM);
    if (isa == ISA_AVX512)
        return has_features(avx2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL, SAVES_ZMM);
#if defined(WITH_AVX_VNNI)
    if (isa == ISA_AVX_VNNI)
        return isa_supported(ISA_AVX2) && has_vnni(isa);
#endif
    if (isa == ISA_AVX512_VNNI)
        return isa_supported(ISA_AVX512) && has_vnni(isa);
#elif defined(__aarch64__)
    if (isa == ISA_NEON)
        return true;
    if (isa == ISA_NEON_DOT)
        return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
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
