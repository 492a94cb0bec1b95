#include "tests/unit/math/ulps.h"

#include <float.h>

#include "base/math/portable_math.h"

static void note_angle(Worst *sine, Worst *cosine, double x)
{
    note_error(sine, x, ulps_of(mpfr_sin, x, portable_sin(x), DBL_MANT_DIG));
    note_error(cosine, x, ulps_of(mpfr_cos, x, portable_cos(x), DBL_MANT_DIG));
}

/* Near even multiples of π/4 nearly all of the argument cancels, and near odd ones the series is at its worst. */
static void sin_and_cos_are_within_their_bound(void **state)
{
    uint64_t random = random_mix(1);
    Worst sine = {0}, cosine = {0};
    for (int i = 0; i < sample_count(); i++) {
        note_angle(&sine, &cosine, ldexp(draw_between(&random, -1, 1), 30 - i % 45));
        note_angle(&sine, &cosine, round(ldexp(draw_between(&random, -1, 1), i % 31)) * (PORTABLE_PI / 4));
    }
    assert_within("sin", sine, 2);
    assert_within("cos", cosine, 2);
}

/* The rounding of y · log(base) grows with that product. */
static void pow_is_within_its_bound(void **state)
{
    uint64_t random = random_mix(2);
    Worst worst = {0};
    for (int i = 0; i < sample_count(); i++) {
        double base = exp(draw_between(&random, -12, 12)), y = draw_between(&random, -3, 3);
        MPFR_DECL_INIT(truth, TRUE_BITS);
        MPFR_DECL_INIT(exponent, TRUE_BITS);
        mpfr_set_d(truth, base, MPFR_RNDN);
        mpfr_set_d(exponent, y, MPFR_RNDN);
        mpfr_pow(truth, truth, exponent, MPFR_RNDN);
        note_error(&worst, base, ulps_from(truth, portable_pow(base, y), DBL_MANT_DIG) / (1 + 3 * fabs(y * log(base))));
    }
    assert_within("pow, over 1 + 3 |y log base|", worst, 1);
}

static void exp_and_log_are_those_of_f64(void **state)
{
    for (int i = 1; i < 700; i++) {
        double x = i * 0.999;
        assert_true(ulps_of(mpfr_exp, -x, portable_exp(-x), DBL_MANT_DIG) <= 1);
        assert_true(ulps_of(mpfr_log, x, portable_log(x), DBL_MANT_DIG) <= 1.25);
    }
}

/* The schedule must start at its peak and end on its floor, and position 0 must not turn. */
static void edge_values_are_exact(void **state)
{
    assert_true(portable_sin(0) == 0 && portable_cos(0) == 1 && portable_cos(PORTABLE_PI) == -1);
    assert_true(portable_sin(PORTABLE_PI / 2) == 1 && portable_sin(DBL_TRUE_MIN) == DBL_TRUE_MIN);
    assert_true(portable_pow(10000, 0) == 1 && portable_pow(10000, -0.0) == 1 && portable_pow(1, -0.236) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sin_and_cos_are_within_their_bound),
        cmocka_unit_test(pow_is_within_its_bound),
        cmocka_unit_test(exp_and_log_are_those_of_f64),
        cmocka_unit_test(edge_values_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, free_mpfr);
}
