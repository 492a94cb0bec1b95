/* What trials of one op showed. No real_t here, so code that is built once may include it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Errors are against the op's formula in long double, in ULPs of the result's scale (see exact.h). */
typedef struct {
    size_t values, differing; /* outputs, and those whose bits are not the plain op's */
    double error, plain_error, limit;
    bool inaccurate; /* an error was past its limit, or an output with no rounding in it differs */
    bool strayed;    /* something that is not an output was written */
} Finding;

typedef enum { VERDICT_OK, VERDICT_STRAY_WRITE, VERDICT_TOO_NARROW, VERDICT_DIFFERS } OpVerdict;

/* same_bits: the back end promises exactly the plain op's bits. */
static inline OpVerdict finding_verdict(const Finding *finding, bool same_bits)
{
    if (finding->strayed)
        return VERDICT_STRAY_WRITE;
    if (finding->inaccurate)
        return VERDICT_TOO_NARROW;
    return same_bits && finding->differing ? VERDICT_DIFFERS : VERDICT_OK;
}
