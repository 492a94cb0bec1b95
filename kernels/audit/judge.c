#include "kernels/audit/judge.h"

#include <string.h>

#include "base/memory.h"

/* A sum of n terms, in any order, errs by about √n roundings of its scale at most; the worst case of n needs errors
 * that all point one way. The rest of a formula has a handful of roundings. */
static double error_limit(int terms)
{
    return 8 + sqrt(terms);
}

/* exp and the moments flush tiny results to zero. So the scale has a floor, a little above the flushed range. */
static double error_in_ulps(real_t value, Exact exact)
{
    if (!isfinite(value) || !isfinite(exact.value))
        return value == exact.value || (isnan(value) && isnan(exact.value)) ? 0 : HUGE_VAL;
    int exponent;
    frexp(fmax((double)exact.scale, (double)(REAL_LIMIT(MIN) / REAL_LIMIT(EPSILON) / REAL_LIMIT(EPSILON))), &exponent);
    return ldexp(fabs((double)(value - exact.value)), REAL_LIMIT(MANT_DIG) - exponent);
}

static const void *output(const Trial *trial, const Expectation *expectation)
{
    return trial->buffers[expectation->buffer].after + expectation->offset;
}

/* CPUs disagree on a NaN's sign and payload, so all NaNs are alike. */
static void judge_near(const real_t *value, const real_t *plain, Exact exact, double limit, Finding *finding)
{
    bool same = (*value == *plain && !signbit(*value) == !signbit(*plain)) || (isnan(*value) && isnan(*plain));
    double error = error_in_ulps(*value, exact);
    finding->values++;
    finding->differing += !same;
    finding->error = fmax(finding->error, error);
    finding->plain_error = fmax(finding->plain_error, same ? error : error_in_ulps(*plain, exact));
    finding->inaccurate |= error > limit;
}

static void judge_same(const char *values, const char *plain, size_t count, size_t size, Finding *finding)
{
    finding->values += count;
    if (memcmp(values, plain, count * size) == 0)
        return;
    finding->inaccurate = true;
    for (size_t i = 0; i < count; i++)
        finding->differing += memcmp(values + i * size, plain + i * size, size) != 0;
}

/* Whether the op changed any byte of a buffer that is not an expected output. */
static bool has_strayed(const Trial *trial, const Trial *reference, int index)
{
    const Buffer *buffer = &trial->buffers[index];
    if (memcmp(buffer->before, buffer->after, buffer->size) == 0)
        return false;
    AUTO_FREE char *undone = memcpy(reallocate(NULL, buffer->size, 1), buffer->after, buffer->size);
    if (buffer->opaque)
        memcpy(undone + GUARD_BYTES, buffer->before + GUARD_BYTES, buffer->size - 2 * GUARD_BYTES);
    for (size_t i = 0; i < reference->expectation_count; i++) {
        const Expectation *e = &reference->expectations[i];
        if (e->buffer == index)
            memcpy(undone + e->offset, buffer->before + e->offset, e->count * e->size);
    }
    return memcmp(undone, buffer->before, buffer->size) != 0;
}

void judge_trial(const Trial *trial, const Trial *reference, Finding *finding)
{
    double limit = error_limit(reference->terms);
    finding->limit = fmax(finding->limit, limit);
    for (size_t i = 0; i < reference->expectation_count; i++) {
        const Expectation *e = &reference->expectations[i];
        if (e->kind == EXPECT_NEAR)
            judge_near(output(trial, e), output(reference, e), e->exact, limit, finding);
        else if (e->kind == EXPECT_SAME)
            judge_same(output(trial, e), output(reference, e), e->count, e->size, finding);
    }
    for (int i = 0; i < trial->buffer_count; i++)
        finding->strayed |= has_strayed(trial, reference, i);
}
