/* Tracing a run's steps, and its trace.jsonl. */
#pragma once

#include "trainer/loop/run.h"
#include "trainer/trace/trace.h"

/* Replaces the trace with that of "step 0": the ops that make a new run's initial values ready for use. */
void run_trace_start(Run *run, Trace *trace);

/* run_step, which also replaces the trace. */
bool run_trace_step(Run *run, Trace *trace, StepResult *result, Error *error);

/* Shows `visit` the lines of one run_step, after those of step 0 if the run is there. */
bool run_visit_step(Run *run, VisitLine *visit, void *context, StepResult *result, Error *error);

/* Once the folder is the run's. Drops the lines of steps that are to be taken again, and warns if none of
 * run->trace_steps is still to come. */
bool run_trace_file_open(Run *run, Error *error);

/* run_step, and if that is one of run->trace_steps, its lines in trace.jsonl. */
bool run_step_into_trace_file(Run *run, StepResult *result, Error *error);
