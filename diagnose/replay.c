#include "diagnose/replay.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/threads.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/config/idle_numerics.h"
#include "trainer/loop/run_trace.h"
#include "trainer/trace/trace_file.h"

/* One run of the replay. Hashes are taken as it goes, since a race does not repeat on request. */
typedef struct {
    char label[16];
    int threads;
    Fingerprints prints;
    AtomicFile file; /* open only if traces are kept */
    StepResult last;
    Fork fork; /* from the first run */
} Take;

typedef struct {
    const ReplayRequest *request;
    int64_t steps;
    Take *takes; /* A, then B if there is one, then the repeats */
    int count, first_repeat;
} Replay;

static void record_line(void *context, const cJSON *line)
{
    Take *take = context;
    fingerprints_add_line(&take->prints, line);
    if (take->file.stream)
        trace_write_line(take->file.stream, line);
}

/* The last step may change moments that no op reads again. */
static void record_final_state(Take *take, const Run *run)
{
    fingerprints_add(&take->prints, take->prints.items[take->prints.count - 1].step, "state",
                     tensors_digest_with_moments(run_engine(run)));
}

static bool open_trace(Take *take, const char *folder, Error *error)
{
    char *name = format_text("trace-%s.jsonl", take->label), *path = path_join(folder, name);
    bool ok = make_folders(folder, error) && atomic_file_open(&take->file, path, error);
    free(path);
    free(name);
    return ok;
}

static bool take_steps(const Replay *replay, Take *take, Run *run, Error *error)
{
    double done = (double)(take - replay->takes) * (double)replay->steps, total = replay->count * (double)replay->steps;
    for (int64_t step = 0; step < replay->steps && !take->last.diverged; step++) {
        report_progress(replay->request->a.reporter, "replaying", done + (double)step, total);
        if (!run_visit_step(run, record_line, take, &take->last, error))
            return false;
    }
    record_final_state(take, run);
    return true;
}

static RunRequest request_for(const ReplayRequest *request, const Config *config)
{
    RunRequest quiet = request->a;
    quiet.config = config;
    quiet.reporter = NULL;
    return quiet;
}

static bool make_take(const Replay *replay, Take *take, const Config *config, Error *error)
{
    const char *out = replay->request->out;
    RunRequest request = request_for(replay->request, config);
    omp_set_num_threads(take->threads);
    Run *run = run_open_apart(&request, error);
    if (!run)
        return false;
    bool ok = (!out || open_trace(take, out, error)) && take_steps(replay, take, run, error) &&
              (!out || atomic_file_commit(&take->file, error));
    atomic_file_abandon(&take->file);
    run_close(run);
    take->fork = find_fork(&replay->takes[0].prints, &take->prints);
    return ok;
}

/* The first repeat has another thread count and the second the same, which tells a race from a split sum. */
static void plan_takes(Replay *replay)
{
    int threads = threads_asked(), counts[] = {threads + 1, threads, threads == 1 ? 3 : 1, 2 * threads + 2};
    replay->first_repeat = replay->request->changed ? 2 : 1;
    replay->count = replay->first_repeat + replay->request->repeats;
    replay->takes = allocate((size_t)replay->count, sizeof(Take));
    for (int i = 0; i < replay->count; i++) {
        Take *take = &replay->takes[i];
        int repeat = i - replay->first_repeat;
        take->threads = repeat < 0 ? threads : counts[repeat % LENGTH(counts)];
        snprintf(take->label, sizeof take->label, i == 0 ? "A" : repeat < 0 ? "B" : "A%d", repeat + 2);
    }
}

/* Opens A and B once, so that whatever is wrong with either is said before any work. */
static bool check_runs(Replay *replay, cJSON *result, Error *error)
{
    const ReplayRequest *request = replay->request;
    Run *run = run_open_apart(&request->a, error);
    if (!run)
        return false;
    int64_t start = run_state(run)->schedule.step, stop = run_state(run)->config.train.steps;
    replay->steps = request->to_the_end ? stop - start : REPLAY_STEPS;
    json_add_integer(result, "steps", replay->steps);
    if (request->changed) {
        RunRequest changed = request_for(request, request->changed);
        run_close(run);
        run = run_open_apart(&changed, error);
        if (!run)
            return false;
    }
    const Config *config = &run_state(run)->config;
    report_idle_numerics(&config->numerics, config, MODEL_WITH_OPTIMIZER, request->a.reporter, result);
    run_close(run);
    return replay->steps > 0 ||
           refusal(error, "train.steps (%" PRId64 ") leaves no step to replay; raise it, or leave it out", stop);
}

static cJSON *take_json(const Take *take)
{
    const Fork *fork = &take->fork;
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "run", take->label);
    json_add_integer(row, "threads", take->threads);
    cJSON_AddNumberToObject(row, "loss", take->last.loss);
    cJSON_AddBoolToObject(row, "diverged", take->last.diverged);
    cJSON_AddBoolToObject(row, "same_bits", !fork->found);
    cJSON_AddNumberToObject(row, "step", fork->found ? (double)fork->first.step : NAN);
    cJSON_AddItemToObject(row, "first_op", fork->found ? cJSON_CreateString(fork->first.name) : cJSON_CreateNull());
    return row;
}

/* A repeat that differs from the first A, with the same thread count if there is such a one; or NULL. */
static const Take *culprit(const Replay *replay)
{
    const Take *found = NULL;
    for (int i = replay->count - 1; i >= replay->first_repeat; i--) {
        const Take *take = &replay->takes[i];
        if (take->fork.found &&
            (!found || take->threads == replay->takes->threads || found->threads != replay->takes->threads))
            found = take;
    }
    return found;
}

/* The caller frees it. */
static char *summary_of(const Replay *replay, bool *passed)
{
    const Take *first = replay->takes, *unequal = culprit(replay), *b = replay->request->changed ? first + 1 : NULL;
    *passed = !unequal && (!b || b->fork.found);
    if (unequal)
        return format_text("A does not repeat%s: %s first differs from it at %s, in step %" PRId64,
                           unequal->threads == first->threads ? ", even with the same threads" : " with other threads",
                           unequal->label, unequal->fork.first.name, unequal->fork.first.step);
    if (!b)
        return copy_text("every A is bit-identical");
    if (!b->fork.found)
        return format_text("every A is bit-identical, but so is B: the change had no effect in %" PRId64 " step%s",
                           replay->steps, replay->steps == 1 ? "" : "s");
    return format_text("every A is bit-identical, and B first differs at %s, in step %" PRId64, b->fork.first.name,
                       b->fork.first.step);
}

static void add_findings(cJSON *result, const Replay *replay)
{
    cJSON *rows = cJSON_AddArrayToObject(result, "runs");
    for (int i = 0; i < replay->count; i++)
        cJSON_AddItemToArray(rows, take_json(&replay->takes[i]));
    bool passed;
    char *summary = summary_of(replay, &passed);
    cJSON_AddBoolToObject(result, "passed", passed);
    cJSON_AddStringToObject(result, "summary", summary);
    free(summary);
}

cJSON *replay(const ReplayRequest *request, Error *error)
{
    Replay replay = {request};
    cJSON *result = cJSON_CreateObject();
    plan_takes(&replay);
    bool ok = check_runs(&replay, result, error);
    for (int i = 0; ok && i < replay.count; i++) {
        bool is_b = i == 1 && request->changed;
        ok = make_take(&replay, &replay.takes[i], is_b ? request->changed : request->a.config, error);
        if (i > 0)
            free(replay.takes[i].prints.items);
    }
    omp_set_num_threads(replay.takes->threads);
    if (ok) {
        report_progress(request->a.reporter, "replaying", 1, 1);
        add_findings(result, &replay);
    }
    free(replay.takes->prints.items);
    free(replay.takes);
    if (ok)
        return result;
    cJSON_Delete(result);
    return NULL;
}
