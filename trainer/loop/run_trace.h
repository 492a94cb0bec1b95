/* Tracing a run's steps, into memory or into its trace.jsonl. */
#pragma once

#include "trainer/loop/run.h"
#include "trainer/trace/trace.h"

/* Replaces the trace with that of "step 0": the ops that quantize a new run's initial weights. */
void run_trace_start(Run *run, Trace *trace);

/* Calls run_step, and replaces the trace with that step's. */
bool run_trace_step(Run *run, Trace *trace, StepResult *result, Error *error);

/* Calls run_step, and passes its trace's lines to `visit`. Before a run's first step come the lines of step 0. */
bool run_visit_step(Run *run, VisitEvent *visit, void *context, StepResult *result, Error *error);

/* Fixes `steps` to where the run stands, and drops from trace.jsonl the steps that will be taken again. The run's store
 * has been started. */
bool run_trace_file_prepare(Run *run, TraceSteps *steps, Error *error);

/* Calls run_step, and appends its lines to trace.jsonl. */
bool run_step_into_trace_file(Run *run, StepResult *result, Error *error);
