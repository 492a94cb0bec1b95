/* real_t, the run's precision. Code that includes this is built once for each value of REAL_BITS. real_bits_t is the
 * integer of the same width, and REAL_LIMIT(MIN) is FLT_MIN or DBL_MIN. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>

#if REAL_BITS == 32
typedef float real_t;
typedef int32_t real_bits_t;
#define REAL_LIMIT(name) FLT_##name
#define BY_PRECISION(f32, f64) f32
#elif REAL_BITS == 64
typedef double real_t;
typedef int64_t real_bits_t;
#define REAL_LIMIT(name) DBL_##name
#define BY_PRECISION(f32, f64) f64
#else
#error "define REAL_BITS as 32 or 64"
#endif

#define real_abs BY_PRECISION(fabsf, fabs)
#define real_fma BY_PRECISION(fmaf, fma)
#define real_frexp BY_PRECISION(frexpf, frexp)
#define real_sqrt BY_PRECISION(sqrtf, sqrt)

/* sum_t is the type in which the plain ops accumulate. It is real_t unless the build sets SUM_BITS. */
#ifndef SUM_BITS
#define SUM_BITS REAL_BITS
#endif

#if SUM_BITS == 32
typedef float sum_t;
#define sum_fma fmaf
#else
typedef double sum_t;
#define sum_fma fma
#endif
