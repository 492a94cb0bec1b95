#include "trainer/loop/run_trace.h"

#include <errno.h>
#include <inttypes.h>

#include "base/files.h"
#include "trainer/config/length.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/trace/trace_file.h"

/* The weights are already quantized. Quantizing them again gives the same bits, and lets the trace see the ops. */
void run_trace_start(Run *run, Trace *trace)
{
    Engine *engine = run_engine(run);
    trace_clear(trace);
    engine->observe(engine, &trace->observer);
    engine->requantize(engine);
    engine->observe(engine, NULL);
}

bool run_trace_step(Run *run, Trace *trace, StepResult *result, Error *error)
{
    Engine *engine = run_engine(run);
    trace_clear(trace);
    trace->shards = run_state(run)->config.train.shards;
    engine->observe(engine, &trace->observer);
    bool ok = run_step(run, result, error);
    engine->observe(engine, NULL);
    return ok;
}

bool run_visit_step(Run *run, VisitEvent *visit, void *context, StepResult *result, Error *error)
{
    AUTO(trace_destroy) Trace trace = trace_create();
    int64_t step = run_state(run)->schedule.step + 1;
    if (step == 1) {
        run_trace_start(run, &trace);
        trace_each_line(&trace, 0, visit, context);
    }
    if (!run_trace_step(run, &trace, result, error))
        return false;
    trace_each_line(&trace, step, visit, context);
    return true;
}

bool run_trace_file_prepare(Run *run, TraceSteps *steps, Error *error)
{
    int64_t step = run_state(run)->schedule.step, last = config_last_step(&run_state(run)->config);
    if (steps->count == 0)
        return true;
    trace_steps_start_at(steps, step);
    if (!trace_steps_meet(steps, step + 1, last)) {
        report_warning(run_request(run)->reporter, "nothing_to_trace",
                       "--trace names no step that is still to come, since the run goes from step %" PRId64
                       " to %" PRId64,
                       step, last);
        return true;
    }
    AUTO_FREE char *path = path_join(run_store(run)->held.path, RUN_TRACE);
    return event_file_cut_back(path, trace_file_scan, step > 0 ? step : -1, error); /* step 1 writes step 0 again */
}

bool run_step_into_trace_file(Run *run, StepResult *result, Error *error)
{
    AUTO_FREE char *path = path_join(run_store(run)->held.path, RUN_TRACE);
    FILE *stream = fopen(path, "abe");
    if (!stream)
        return failure(error, "%s: cannot write: %s", path, strerror(errno));
    bool stepped = run_visit_step(run, event_write, stream, result, error), written = !ferror(stream);
    written &= fclose(stream) == 0;
    if (stepped && !written)
        return failure(error, "%s: cannot write: %s", path, strerror(errno));
    return stepped;
}
