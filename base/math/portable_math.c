#include "base/math/portable_math.h"

#define REAL_BITS 64
#include "base/math/elementary.h"

double portable_exp(double x)
{
    return real_exp(x);
}

double portable_log(double x)
{
    return real_log(x);
}

double portable_pow(double base, double exponent)
{
    return portable_exp(exponent * portable_log(base));
}

/* Returns sin(x + quarter_turns · π/2), by a Taylor series around the multiple of π/2 nearest to x. */
static double shifted_sine(double x, int quarter_turns)
{
    /* π/2 as a sum of three doubles, so that the remainder r stays accurate for large x. */
    static const double half_pi[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
    double turns = round(x / half_pi[0]), r = x;
    for (int part = 0; part < 3; part++)
        r = fma(-turns, half_pi[part], r);

    int quadrant = ((int)turns + quarter_turns) & 3, is_cosine = quadrant & 1;
    double lead = is_cosine ? 1 : r, tail = 0;
    for (int power = 19 - is_cosine; power > 1; power -= 2)
        tail = -(1 + tail) * (r * r) / (power * (power - 1));
    double value = fma(lead, tail, lead);
    return quadrant & 2 ? -value : value;
}

double portable_sin(double x)
{
    return shifted_sine(x, 0);
}

double portable_cos(double x)
{
    return shifted_sine(x, 1);
}

double portable_log_sum_exp(const double *x, size_t count)
{
    double largest = x[0], total = 0;
    for (size_t i = 1; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (size_t i = 0; i < count; i++)
        total += portable_exp(x[i] - largest);
    return largest + portable_log(total);
}
