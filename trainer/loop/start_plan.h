/* What a `train` command means, given what its folder holds: how the run starts, from which state, with which config.
 */
#pragma once

#include "trainer/loop/resuming.h"
#include "trainer/loop/run.h"

typedef struct {
    StartKind kind;
    Config config;  /* finished, and checked against the state */
    StateFile from; /* closed for START_FRESH */
} RunPlan;

/* `folder` may be NULL or not exist. If it holds a state, the caller has its lock. Close plan->from, also on failure.
 */
bool run_plan(RunPlan *plan, const RunRequest *request, const char *folder, bool holds_state, Error *error);
