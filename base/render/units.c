#include "base/render/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

Quantity count_text(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    Quantity result = {0};
    char *out = result.text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

Quantity duration_text(double seconds)
{
    Quantity result;
    double whole = round(seconds);
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.*fs", whole < 10, seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%.0fm%02.0fs", floor(whole / 60), fmod(whole, 60));
    else
        snprintf(result.text, sizeof result.text, "%.0fh%02.0fm", floor(whole / 3600), floor(fmod(whole, 3600) / 60));
    return result;
}
