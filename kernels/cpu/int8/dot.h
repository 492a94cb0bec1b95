/* The integer dot products that the int8 kernels are built on, for each instruction set.
 *
 * Each takes two vectors of 32-bit words, and adds to each lane the dot product of the values packed in that lane's two
 * words. A word is a quad of bytes, or a pair of 16-bit values.
 *
 *     build           instruction             quads serve   the right operand's bytes hold
 *     DOT_UNSIGNED    VNNI's vpdpbusd         everything    value + 128
 *     DOT_SIGNED      NEON's sdot             everything    value
 *     neither         vpmaddubsw, vpmaddwd    trits alone   trit + 1
 *
 * x86 wants one operand unsigned, hence the offset. It adds offset · Σ left to each sum, which the matmuls then take
 * off again.
 *
 * vpmaddubsw adds two products in 16 bits, which two of int8 would overflow. Those go as pairs, at half the speed. With
 * trits it gives at most 2 · 2 · 127, so 64 of its results can be added in 16 bits before they are widened.
 *
 * On x86 the instruction that adds to a sum is inline assembly. With intrinsics, GCC 12 copies each sum at each step.
 * Each function also has a form in the compiler's vector extension. That serves NEON without sdot, and lets any machine
 * test the code around an instruction that it lacks. */
#pragma once

#include "kernels/cpu/simd/simd.h"

#if defined(DOT_UNSIGNED)
enum { HAS_DOT = true, QUAD_OFFSET = 128 };
#elif defined(DOT_SIGNED)
enum { HAS_DOT = true, QUAD_OFFSET = 0 };
#else
enum { HAS_DOT = false, QUAD_OFFSET = 1 };
#endif
enum { NARROW_SUM_TERMS = 64 };

typedef enum { PAIRS = 2, QUADS = 4 } WordKind; /* the values in a word */

static inline WordKind word_kind_for(bool right_is_trits)
{
    return HAS_DOT || right_is_trits ? QUADS : PAIRS;
}

typedef uint32_t Words __attribute__((vector_size(VEC_BYTES)));
typedef int16_t Shorts __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t UnsignedShorts __attribute__((vector_size(VEC_BYTES)));

/* X86(name) is that intrinsic at this build's width. */
#if VEC_BYTES == 64 && defined(__AVX512BW__)
#define X86(name) _mm512_##name
#define AS_X86(vector) ((__m512i)(vector))
#elif VEC_BYTES == 32 && defined(__AVX2__)
#define X86(name) _mm256_##name
#define AS_X86(vector) ((__m256i)(vector))
#endif

/* Takes the words as a matrix with that many rows, and transposes it. x86 packs and unpacks within each group of 16
 * bytes, and this makes up for that. */
INLINE VecBits transposed_words(VecBits words, int rows)
{
    VecBits lane = vec_lane_numbers();
    return (VecBits)vec_shuffle((Vec)words, (Vec)words, lane % rows * (LANES / rows) + lane / rows);
}

/* Returns the signed field of `bits` bits at `index` in each word. */
INLINE VecBits field_of(VecBits words, int bits, int index)
{
    return (VecBits)((Words)words << (32 - bits * (index + 1))) >> (32 - bits);
}

INLINE VecBits pair_dot(VecBits sum, VecBits left, VecBits right)
{
#if defined(X86)
    __asm__("vpaddd %1, %0, %0" : "+v"(sum) : "v"(X86(madd_epi16)(AS_X86(left), AS_X86(right))));
    return sum;
#else
    return sum + field_of(left, 16, 0) * field_of(right, 16, 0) + field_of(left, 16, 1) * field_of(right, 16, 1);
#endif
}

/* Only with HAS_DOT. */
INLINE VecBits quad_dot(VecBits sum, VecBits left, VecBits right)
{
#if defined(DOT_UNSIGNED) && defined(__AVX512VNNI__) && VEC_BYTES == 64
    __asm__("vpdpbusd %1, %2, %0" : "+v"(sum) : "v"(left), "v"(right));
    return sum;
#elif defined(DOT_UNSIGNED) && defined(__AVXVNNI__) && VEC_BYTES == 32
    __asm__("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sum) : "x"(left), "x"(right));
    return sum;
#elif defined(DOT_SIGNED) && defined(__ARM_FEATURE_DOTPROD)
    return (VecBits)vdotq_s32((int32x4_t)sum, (int8x16_t)left, (int8x16_t)right);
#else
    unrolled_for (int i = 0; i < QUADS; i++)
        sum += field_of(left, 8, i) * (field_of(right, 8, i) & (QUAD_OFFSET > 0 ? 0xff : -1));
    return sum;
#endif
}

/* Only without HAS_DOT. Each word of `sum` is two 16-bit sums, which take at most NARROW_SUM_TERMS calls. */
INLINE VecBits trit_dot(VecBits sum, VecBits left, VecBits right)
{
#if defined(X86)
    __asm__("vpaddw %1, %0, %0" : "+v"(sum) : "v"(X86(maddubs_epi16)(AS_X86(right), AS_X86(left))));
    return sum;
#else
    /* Unsigned, since the lanes past a matrix's edge hold anything, and may wrap around. */
    UnsignedShorts low = (UnsignedShorts)((Shorts)((UnsignedShorts)left << 8) >> 8);
    UnsignedShorts high = (UnsignedShorts)((Shorts)left >> 8), trits = (UnsignedShorts)right;
    return (VecBits)((UnsignedShorts)sum + low * (trits & 0xff) + high * (trits >> 8));
#endif
}

/* Adds up the two 16-bit sums in each word. */
INLINE VecBits widened(VecBits narrow)
{
#if defined(X86)
    return (VecBits)X86(madd_epi16)(AS_X86(narrow), X86(set1_epi16)(1));
#else
    return field_of(narrow, 16, 0) + field_of(narrow, 16, 1);
#endif
}
