#include "trainer/loop/run_trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/trace/trace_file.h"

/* Doing it again gives the same bits, and changes nothing. */
void run_trace_start(Run *run, Trace *trace)
{
    trace_clear(trace);
    run->engine->observe(run->engine, &trace->observer);
    run->engine->requantize(run->engine);
    run->engine->observe(run->engine, NULL);
}

bool run_trace_step(Run *run, Trace *trace, StepResult *result, Error *error)
{
    trace_clear(trace);
    trace->shards = run->state.config.train.shards;
    run->engine->observe(run->engine, &trace->observer);
    bool ok = run_step(run, result, error);
    run->engine->observe(run->engine, NULL);
    return ok;
}

bool run_visit_step(Run *run, VisitLine *visit, void *context, StepResult *result, Error *error)
{
    Trace trace = trace_create();
    int64_t step = run->state.schedule.step + 1;
    if (step == 1) {
        run_trace_start(run, &trace);
        trace_each_line(&trace, 0, visit, context);
    }
    bool ok = run_trace_step(run, &trace, result, error);
    if (ok)
        trace_each_line(&trace, step, visit, context);
    trace_destroy(&trace);
    return ok;
}

typedef struct {
    AtomicFile file;
    int64_t last_step;
} Cut;

static void keep_unless_later(void *context, const cJSON *line)
{
    Cut *cut = context;
    if (cut->last_step > 0 && event_step(line) <= cut->last_step)
        trace_write_line(cut->file.stream, line);
}

static bool cut_back(const char *path, int64_t step, Error *error)
{
    Cut cut = {.last_step = step};
    bool ok = atomic_file_open(&cut.file, path, error) && trace_file_scan(path, keep_unless_later, &cut, error) &&
              atomic_file_commit(&cut.file, error);
    atomic_file_abandon(&cut.file);
    return ok;
}

bool run_trace_file_open(Run *run, Error *error)
{
    int64_t step = run->state.schedule.step, steps = run->state.config.train.steps;
    if (run->trace_steps.count == 0)
        return true;
    trace_steps_start_at(&run->trace_steps, step);
    if (!trace_steps_meet(&run->trace_steps, step + 1, steps)) {
        report_note(run->reporter,
                    "warning: --trace names no step that is still to come, since the run goes from step %" PRId64
                    " to %" PRId64,
                    step, steps);
        return true;
    }
    char *path = path_join(run->folder, RUN_TRACE);
    bool ok = !path_exists(path) || cut_back(path, step, error);
    free(path);
    return ok;
}

static bool append_step(Run *run, const char *path, StepResult *result, Error *error)
{
    FILE *stream = fopen(path, "abe");
    if (!stream)
        return failure(error, "%s: cannot write: %s", path, strerror(errno));
    bool stepped = run_visit_step(run, trace_write_line, stream, result, error), written = !ferror(stream);
    written &= fclose(stream) == 0;
    return stepped && (written || failure(error, "%s: cannot write: %s", path, strerror(errno)));
}

bool run_step_into_trace_file(Run *run, StepResult *result, Error *error)
{
    int64_t step = run->state.schedule.step + 1;
    if (!trace_steps_meet(&run->trace_steps, step, step))
        return run_step(run, result, error);
    char *path = path_join(run->folder, RUN_TRACE);
    bool ok = append_step(run, path, result, error);
    free(path);
    return ok;
}
