/* Double-precision functions that give the same bits on every machine, which libm's do not. Use them for anything
 * that reaches a model: tables, scales, the schedule, sampling. */
#pragma once

#include <stddef.h>

#define PORTABLE_PI 3.14159265358979323846

/* real_exp and real_log of base/math/elementary.h, in f64: within 1 and 1.25 ULP. */
double portable_exp(double x);
double portable_log(double x);

/* Returns log Σ exp(x[i]), with no overflow on the way. */
double portable_log_sum_exp(const double *x, size_t count);

/* For base > 0. Within 1 + 3 |exponent · log base| ULP. */
double portable_pow(double base, double exponent);

/* For |x| < 2^30. Within 2 ULP. */
double portable_sin(double x);
double portable_cos(double x);
