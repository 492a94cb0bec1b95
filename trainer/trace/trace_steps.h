/* Which steps `--trace` asks for. Step s is the update that takes a run from s - 1 to s. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { TRACE_RANGES_MAX = 64 };

/* Inclusive ranges of steps. A zeroed one has none. */
typedef struct {
    struct {
        int64_t first, last;
    } ranges[TRACE_RANGES_MAX];
    int count;
    bool from_start; /* the range is still relative to the step at which the run starts */
} TraceSteps;

/* Parses the value of --trace: "3" means the next three steps, and "100-102,500" means those four. */
bool trace_steps_parse(TraceSteps *steps, const char *text, Error *error);

/* Makes a relative range absolute, for a run that is now at `step`. */
void trace_steps_start_at(TraceSteps *steps, int64_t step);

/* Whether any step from `first` to `last`, inclusive, is to be traced. */
bool trace_steps_meet(const TraceSteps *steps, int64_t first, int64_t last);
