/* Which steps `--trace` asks for. Step s is the update that takes a run from s - 1 to s. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { TRACE_RANGES_MAX = 64 };

/* All zeros is none. */
typedef struct {
    struct {
        int64_t first, last;
    } ranges[TRACE_RANGES_MAX];
    int count;
    bool from_start; /* the numbers count from wherever the run now stands */
} TraceSteps;

/* "3" is the next three steps, and "100-102,500" is those four. */
bool trace_steps_parse(TraceSteps *steps, const char *text, Error *error);

void trace_steps_start_at(TraceSteps *steps, int64_t step);                  /* settles `from_start` */
bool trace_steps_meet(const TraceSteps *steps, int64_t first, int64_t last); /* whether any lies in this range */
