#include "diagnose/value_gap.h"

#include <math.h>
#include <string.h>

/* The bits of |value| in `type`, as an integer. Neighbouring floats give consecutive integers. */
static uint64_t magnitude_bits(double value, ValueType type)
{
    double wide = fabs(value);
    float narrow = (float)wide;
    uint64_t wide_bits;
    uint32_t narrow_bits;
    memcpy(&wide_bits, &wide, sizeof wide);
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    return type == VALUES_F32 ? narrow_bits : wide_bits;
}

static double ulps_between(double a, double b, ValueType type)
{
    if (isnan(a) || isnan(b))
        return INFINITY;
    uint64_t x = magnitude_bits(a, type), y = magnitude_bits(b, type);
    if (!signbit(a) != !signbit(b))
        return (double)(x + y);
    return (double)(x > y ? x - y : y - x);
}

static bool same_value(double a, double b)
{
    return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

static ValueGap output_gap(const TracedOutput *a, const TracedOutput *b)
{
    ValueGap gap = {.output = a->role, .types = {a->type, b->type}, .count = a->value_count};
    gap.ulp_type = a->type == VALUES_F32 ? a->type : b->type;
    for (size_t i = 0; i < gap.count; i++) {
        gap.largest_value = fmax(gap.largest_value, fabs(a->values[i]));
        if (same_value(a->values[i], b->values[i]))
            continue;
        gap.differing++;
        gap.largest_difference = fmax(gap.largest_difference, fabs(a->values[i] - b->values[i]));
        gap.ulps = fmax(gap.ulps, ulps_between(a->values[i], b->values[i], gap.ulp_type));
    }
    if (a->type == VALUES_TRIT || a->type == VALUES_INT8)
        gap.ulps = NAN;
    return gap;
}

ValueGap value_gap(const TracedOp *a, const TracedOp *b)
{
    for (int i = 0; i < OP_OUTPUTS_MAX; i++) {
        const TracedOutput *ours = &a->outputs[i], *theirs = &b->outputs[i];
        if (ours->rows != theirs->rows || ours->value_count != theirs->value_count)
            return (ValueGap){.other_shapes = true};
        ValueGap gap = output_gap(ours, theirs);
        if (gap.differing || ours->type != theirs->type)
            return gap;
    }
    return (ValueGap){0};
}
