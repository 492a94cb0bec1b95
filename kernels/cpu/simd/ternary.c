#include "kernels/cpu/simd/ternary.h"

void triple_codes(TritView view, int triple, int first, int count, int8_t *restrict codes)
{
    const int8_t *t = view.trits + 3 * triple * view.in_step + first * view.out_step;
    int inputs = min_int(3, view.in - 3 * triple), outputs = min_int(count, view.out - first);
    ptrdiff_t second = inputs > 1 ? view.in_step : 0, third = inputs > 2 ? 2 * view.in_step : 0;
    if (view.out_step == 1 && inputs == 3) { /* the common case, written so that it vectorizes */
        for (int j = 0; j < outputs; j++)
            codes[j] = (int8_t)(9 * t[j] + 3 * t[j + second] + t[j + third]);
    } else {
        for (int j = 0; j < outputs; j++, t += view.out_step)
            codes[j] = (int8_t)(9 * t[0] + (inputs > 1 ? 3 * t[second] : 0) + (inputs > 2 ? t[third] : 0));
    }
    for (int j = outputs; j < count; j++)
        codes[j] = 0;
}
