/* Errors against MPFR's correctly rounded functions. */
#pragma once

#include "tests/support/unit.h"

#include <math.h>
#include <mpfr.h>

#include "base/math/random.h"
#include "tests/support/rounds.h"

enum { TRUE_BITS = 96 };

typedef int TrueFunction(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

static inline int sample_count(void)
{
    return 20000 * test_rounds();
}

static inline double draw_between(uint64_t *random, double low, double high)
{
    return low + (high - low) * random_unit(random);
}

/* In ULPs of the true value, for a type with that many digits. It overwrites `truth`. */
static inline double ulps_from(mpfr_ptr truth, double value, int digits)
{
    if (mpfr_zero_p(truth) || !isfinite(value))
        return value == 0 ? 0 : HUGE_VAL;
    mpfr_exp_t exponent = mpfr_get_exp(truth);
    mpfr_sub_d(truth, truth, value, MPFR_RNDN);
    mpfr_mul_2si(truth, truth, digits - exponent, MPFR_RNDN);
    return fabs(mpfr_get_d(truth, MPFR_RNDN));
}

static inline double ulps_of(TrueFunction *function, double x, double value, int digits)
{
    MPFR_DECL_INIT(truth, TRUE_BITS);
    mpfr_set_d(truth, x, MPFR_RNDN);
    function(truth, truth, MPFR_RNDN);
    return ulps_from(truth, value, digits);
}

typedef struct {
    double ulps, x;
} Worst;

static inline void note_error(Worst *worst, double x, double ulps)
{
    if (ulps > worst->ulps)
        *worst = (Worst){ulps, x};
}

/* No result is exact, so an error well under half an ULP would mean that nothing was measured. */
static inline void assert_within(const char *name, Worst worst, double bound)
{
    print_message("%s: %.3f ULP at %a\n", name, worst.ulps, worst.x);
    assert_true(worst.ulps > 0.25 && worst.ulps <= bound);
}

static inline int free_mpfr(void **state)
{
    mpfr_free_cache();
    return 0;
}
