#include "tests/unit/math/ulps.h"

#include "base/math/elementary.h"

#define real_next BY_PRECISION(nextafterf, nextafter)

static const double ln2 = 0x1.62e42fefa39efp-1;

static void note_exp(Worst *worst, real_t x)
{
    note_error(worst, x, ulps_of(mpfr_exp, x, real_exp(x), REAL_LIMIT(MANT_DIG)));
}

static void note_log(Worst *worst, real_t x)
{
    note_error(worst, x, ulps_of(mpfr_log, x, real_log(x), REAL_LIMIT(MANT_DIG)));
}

/* The series is at its worst half way between multiples of ln 2. */
static void exp_is_within_its_bound(void **state)
{
    uint64_t random = random_mix(1);
    Worst worst = {0};
    for (int i = 0; i < sample_count(); i++) {
        double exponent = draw_between(&random, REAL_LIMIT(MIN_EXP) + 1, REAL_LIMIT(MAX_EXP) - 1);
        note_exp(&worst, (real_t)(exponent * ln2));
        note_exp(&worst, (real_t)((floor(exponent) + draw_between(&random, 0.49, 0.51)) * ln2));
        note_exp(&worst, (real_t)ldexp(draw_between(&random, -1, 1), 4 - i % 60));
    }
    assert_within("exp", worst, 1);
}

static void exp_overflows_exactly_where_it_must(void **state)
{
    real_t x = (real_t)(REAL_LIMIT(MAX_EXP) * ln2);
    for (int i = 0; i < 100; i++)
        x = real_next(x, 0);
    for (int i = 0; i < 200; i++, x = real_next(x, INFINITY)) {
        MPFR_DECL_INIT(truth, TRUE_BITS);
        mpfr_set_d(truth, x, MPFR_RNDN);
        mpfr_exp(truth, truth, MPFR_RNDN);
        if (mpfr_cmp_d(truth, REAL_LIMIT(MAX)) > 0)
            assert_true(real_exp(x) == INFINITY);
        else
            assert_true(ulps_from(truth, real_exp(x), REAL_LIMIT(MANT_DIG)) <= 1);
    }
}

static void exp_is_accurate_until_it_is_zero(void **state)
{
    real_t edge = (real_t)(REAL_LIMIT(MIN_EXP) * ln2), above = real_next(edge, 0), below = real_next(edge, -INFINITY);
    for (int i = 0; i < 100; i++, above = real_next(above, 0), below = real_next(below, -INFINITY)) {
        assert_true(ulps_of(mpfr_exp, above, real_exp(above), REAL_LIMIT(MANT_DIG)) <= 1);
        assert_true(real_exp(below) == 0);
    }
}

static void exp_of_edge_values(void **state)
{
    assert_true(real_exp(0) == 1 && real_exp(-(real_t)0) == 1 && real_exp(REAL_LIMIT(TRUE_MIN)) == 1);
    assert_true(isnan(real_exp(NAN)) && real_exp(INFINITY) == INFINITY);
    assert_true(real_exp(-INFINITY) == 0 && !signbit(real_exp(-INFINITY)));
    for (int exponent = 10; exponent < REAL_LIMIT(MAX_EXP); exponent++) {
        real_t x = (real_t)ldexp(1.3, exponent);
        assert_true(real_exp(x) == INFINITY && real_exp(-x) == 0 && !signbit(real_exp(-x)));
    }
}

/* The series is at its worst near √2 and its half; near 1 the result is tiny. Subnormal arguments count too. */
static void log_is_within_its_bound(void **state)
{
    enum { LOWEST = REAL_LIMIT(MIN_EXP) - REAL_LIMIT(MANT_DIG), EXPONENTS = REAL_LIMIT(MAX_EXP) - LOWEST };
    uint64_t random = random_mix(2);
    Worst worst = {0};
    for (int i = 0; i < sample_count(); i++) {
        note_log(&worst, (real_t)ldexp(draw_between(&random, 1, 1.999), LOWEST + i % EXPONENTS));
        note_log(&worst, (real_t)ldexp(draw_between(&random, 1.38, 1.45), i % 3 - 1));
        note_log(&worst, (real_t)(1 + ldexp(draw_between(&random, -1, 1), -1 - i % REAL_LIMIT(MANT_DIG))));
    }
    note_log(&worst, REAL_LIMIT(MAX));
    note_log(&worst, REAL_LIMIT(TRUE_MIN));
    assert_within("log", worst, BY_PRECISION(1, 1.25));
}

static void log_of_edge_values(void **state)
{
    assert_true(real_log(1) == 0 && !signbit(real_log(1)));
    assert_true(real_log(0) == -INFINITY && real_log(-(real_t)0) == -INFINITY && real_log(INFINITY) == INFINITY);
    assert_true(isnan(real_log(NAN)) && isnan(real_log(-INFINITY)) && isnan(real_log(-REAL_LIMIT(TRUE_MIN))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_is_within_its_bound),          cmocka_unit_test(exp_overflows_exactly_where_it_must),
        cmocka_unit_test(exp_is_accurate_until_it_is_zero), cmocka_unit_test(exp_of_edge_values),
        cmocka_unit_test(log_is_within_its_bound),          cmocka_unit_test(log_of_edge_values),
    };
    return cmocka_run_group_tests(tests, NULL, free_mpfr);
}
