#include "trainer/trace/trace_steps.h"

#include <ctype.h>
#include <string.h>

#define STEP_MAX 1000000000000000

/* Reads a number and moves `text` past it. Returns 0 if there is none, or if it is too large. */
static int64_t read_step(const char **text)
{
    int64_t step = 0;
    for (; isdigit((unsigned char)**text) && step <= STEP_MAX; ++*text)
        step = 10 * step + (**text - '0');
    return step <= STEP_MAX ? step : 0;
}

/* Reads "N" or "N-M" into the next range, and returns whether it was valid. */
static bool read_range(TraceSteps *steps, const char **text)
{
    int64_t first = read_step(text), last = first;
    if (**text == '-') {
        ++*text;
        last = read_step(text);
    }
    steps->ranges[steps->count].first = steps->from_start ? 1 : first;
    steps->ranges[steps->count++].last = last;
    return first >= 1 && last >= first && (**text == ',' || **text == '\0');
}

bool trace_steps_parse(TraceSteps *steps, const char *text, Error *error)
{
    *steps = (TraceSteps){.from_start = !strpbrk(text, "-,")};
    const char *rest = text;
    do {
        if (steps->count == TRACE_RANGES_MAX)
            return refusal(error, "--trace takes at most %d ranges; join some", TRACE_RANGES_MAX);
        if (!read_range(steps, &rest))
            return refusal(
                error, "--trace \"%s\" is neither a count, such as 3, nor steps from 1 up, such as 100-102,500", text);
    } while (*rest++ == ',');
    return true;
}

void trace_steps_start_at(TraceSteps *steps, int64_t step)
{
    if (steps->from_start) {
        steps->ranges[0].first += step;
        steps->ranges[0].last += step;
    }
    steps->from_start = false;
}

bool trace_steps_meet(const TraceSteps *steps, int64_t first, int64_t last)
{
    for (int i = 0; i < steps->count; i++)
        if (first <= last && steps->ranges[i].first <= last && steps->ranges[i].last >= first)
            return true;
    return false;
}
