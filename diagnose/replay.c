#include "diagnose/replay.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/threads.h"
#include "base/output_file.h"
#include "diagnose/fingerprints.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/config/idle_numerics.h"
#include "trainer/config/length.h"
#include "trainer/loop/run_trace.h"
#include "trainer/trace/trace_file.h"

/* One run of the replay, and what came of it. */
typedef struct {
    char label[16]; /* "A", "B", "A2", "A3" ... */
    const Config *config;
    int threads;
    StepResult last;
    OpDivergence divergence; /* from the first A */
} ReplayRun;

typedef struct {
    const ReplayRequest *request;
    int64_t steps;
    ReplayRun *runs; /* A, then B if there is one, then the repeats of A */
    int count;
} Replay;

/* Where a run's trace lines go. Every run is hashed as it goes, since a race may not happen a second time. */
typedef struct {
    Fingerprints *prints;
    FILE *stream; /* NULL unless the traces are kept */
} Recorder;

static void record_line(void *context, const cJSON *line)
{
    Recorder *recorder = context;
    fingerprints_add_line(recorder->prints, line);
    if (recorder->stream)
        event_write(recorder->stream, line);
}

static bool open_trace(AtomicFile *file, const char *folder, const char *label, Error *error)
{
    AUTO_FREE char *name = format_text("trace-%s.jsonl", label);
    AUTO_FREE char *path = path_join(folder, name);
    if (!make_folders(folder, error) || !claim_output(path, (OutputRule){"--out", "trace", begins_like_trace}, error))
        return false;
    return atomic_file_open(file, path, error);
}

static bool record_steps(const Replay *replay, int index, Run *run, Fingerprints *prints, Error *error)
{
    const char *out = replay->request->out;
    ReplayRun *entry = &replay->runs[index];
    AUTO(atomic_file_abandon) AtomicFile file = {0};
    if (out && !open_trace(&file, out, entry->label, error))
        return false;
    double steps = (double)replay->steps;
    for (int64_t step = 0; step < replay->steps && !entry->last.diverged; step++) {
        report_progress(replay->request->a.reporter, "replaying", index * steps + (double)step, replay->count * steps);
        if (!run_visit_step(run, record_line, &(Recorder){prints, file.stream}, &entry->last, error))
            return false;
    }

    /* The last step may change moments that no op reads again, so the final state is hashed too. */
    int64_t last_step = run_state(run)->schedule.step + entry->last.diverged; /* a diverged step is traced, not taken */
    fingerprints_add(prints, last_step, "state", tensors_digest_with_moments(run_engine(run)));
    return !out || atomic_file_commit(&file, error);
}

/* Opens a run as A is opened, but with this config and without repeating A's notes. */
static Run *open_quietly(const Replay *replay, const Config *config, Error *error)
{
    RunRequest request = replay->request->a;
    request.config = config;
    request.reporter = NULL;
    return run_open_in_memory(&request, error);
}

static bool record_run(const Replay *replay, int index, Fingerprints *prints, Error *error)
{
    omp_set_num_threads(replay->runs[index].threads);
    Run *run = open_quietly(replay, replay->runs[index].config, error);
    if (!run)
        return false;
    bool recorded = record_steps(replay, index, run, prints, error);
    run_close(run);
    return recorded;
}

/* Makes every run, and compares each with the first. */
static bool compare_runs(Replay *replay, Error *error)
{
    AUTO(fingerprints_destroy) Fingerprints first = {0};
    if (!record_run(replay, 0, &first, error))
        return false;
    for (int i = 1; i < replay->count; i++) {
        AUTO(fingerprints_destroy) Fingerprints prints = {0};
        if (!record_run(replay, i, &prints, error))
            return false;
        find_op_divergence(&replay->runs[i].divergence, &first, &prints);
    }
    report_progress(replay->request->a.reporter, "replaying", 1, 1);
    return true;
}

/* The first repeat has another thread count, and the second has the same. That tells a race from a sum whose order
 * depends on the thread count. */
static void plan_runs(Replay *replay)
{
    int threads = threads_asked(), counts[] = {threads + 1, threads, threads == 1 ? 3 : 1, 2 * threads + 2};
    const ReplayRequest *request = replay->request;
    replay->runs[replay->count++] = (ReplayRun){"A", request->a.config, threads};
    if (request->changed)
        replay->runs[replay->count++] = (ReplayRun){"B", request->changed, threads};
    for (int i = 0; i < request->repeats; i++) {
        ReplayRun *repeat = &replay->runs[replay->count++];
        *repeat = (ReplayRun){"", request->a.config, counts[i % LENGTH(counts)]};
        snprintf(repeat->label, sizeof repeat->label, "A%d", i + 2);
    }
}

/* Opens A and B once, so that a mistake in either is reported before any work. Sets the number of steps. */
static bool check_runs(Replay *replay, cJSON *result, Error *error)
{
    const ReplayRequest *request = replay->request;
    Run *run = run_open_in_memory(&request->a, error);
    if (!run)
        return false;
    int64_t start = run_state(run)->schedule.step, stop = config_last_step(&run_state(run)->config);
    replay->steps = request->to_the_end ? stop - start : REPLAY_STEPS;
    json_add_integer(result, "steps", replay->steps);
    if (request->changed) {
        run_close(run);
        run = open_quietly(replay, request->changed, error);
        if (!run)
            return false;
    }
    const Config *config = &run_state(run)->config;
    report_idle_numerics(&config->numerics, config, MODEL_WITH_OPTIMIZER, request->a.reporter, result);
    run_close(run);
    if (replay->steps <= 0)
        return refusal(error, "train.steps (%" PRId64 ") leaves no step to replay; raise it, or leave it out", stop);
    return true;
}

static cJSON *run_json(const ReplayRun *run)
{
    const OpDivergence *op = &run->divergence;
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "run", run->label);
    json_add_integer(row, "threads", run->threads);
    cJSON_AddNumberToObject(row, "loss", run->last.loss);
    cJSON_AddBoolToObject(row, "diverged", run->last.diverged);
    cJSON_AddBoolToObject(row, "same_bits", !op->found);
    cJSON_AddNumberToObject(row, "step", op->found ? (double)op->first.step : NAN);
    cJSON_AddItemToObject(row, "first_op", op->found ? cJSON_CreateString(op->first.name) : cJSON_CreateNull());
    return row;
}

/* Returns the first repeat that differs from A, or NULL. One with A's thread count is preferred, as it shows a race. */
static const ReplayRun *failed_repeat(const Replay *replay)
{
    const ReplayRun *a = replay->runs, *failed = NULL;
    for (const ReplayRun *run = a; run < a + replay->count; run++) {
        if (run->config != a->config || !run->divergence.found)
            continue;
        if (run->threads == a->threads)
            return run;
        if (!failed)
            failed = run;
    }
    return failed;
}

/* Returns the verdict as a sentence, which the caller frees. */
static char *summary_of(const Replay *replay, bool *passed)
{
    const ReplayRun *a = replay->runs, *failed = failed_repeat(replay);
    const OpDivergence *b = replay->request->changed ? &replay->runs[1].divergence : NULL;
    *passed = !failed && (!b || b->found);
    if (failed)
        return format_text("A does not repeat%s: %s first differs from it at %s, in step %" PRId64,
                           failed->threads == a->threads ? ", even with the same threads" : " with other threads",
                           failed->label, failed->divergence.first.name, failed->divergence.first.step);
    if (!b)
        return copy_text("every A is bit-identical");
    if (!b->found)
        return format_text("every A is bit-identical, but so is B: the change had no effect in %" PRId64 " step%s",
                           replay->steps, replay->steps == 1 ? "" : "s");
    return format_text("every A is bit-identical, and B first differs at %s, in step %" PRId64, b->first.name,
                       b->first.step);
}

cJSON *replay(const ReplayRequest *request, Error *error)
{
    AUTO_FREE ReplayRun *runs = allocate((size_t)request->repeats + 2, sizeof *runs);
    AUTO_JSON cJSON *result = cJSON_CreateObject();
    Replay replay = {request, .runs = runs};
    plan_runs(&replay);
    bool completed = check_runs(&replay, result, error) && compare_runs(&replay, error);
    omp_set_num_threads(threads_asked());
    if (!completed)
        return NULL;

    cJSON *rows = cJSON_AddArrayToObject(result, "runs");
    for (int i = 0; i < replay.count; i++)
        cJSON_AddItemToArray(rows, run_json(&runs[i]));
    bool passed;
    AUTO_FREE char *summary = summary_of(&replay, &passed);
    cJSON_AddBoolToObject(result, "passed", passed);
    cJSON_AddStringToObject(result, "summary", summary);
    return TAKE(result);
}
