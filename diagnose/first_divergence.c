#include "diagnose/first_divergence.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/loop/run_trace.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/trace/trace_file.h"

/* One of the two runs, on its way again. */
typedef struct {
    const char *path;
    const RunRecord *record;
    int threads;
    Run *run;
} Rerun;

typedef struct {
    Rerun sides[2];
    int64_t start, end; /* the steps after `start`, up to `end`, are traced */
    Reporter *reporter;
    Error *why_not;
} Search;

static int64_t step_of(const Rerun *side)
{
    return run_state(side->run)->schedule.step;
}

/* A branch starts again from its parent, which must still be the state that it was. */
static bool check_parent(const cJSON *start, Error *error)
{
    StateFile parent;
    if (!state_open(&parent, json_text(start, "parent"), error))
        return false;
    Digest recorded = digest_in(start, "parent_checksum");
    bool same = digests_equal(&parent.checksum, &recorded) ||
                failure(error, "%s, which it branched from, has changed since", parent.path);
    state_close(&parent);
    return same;
}

static bool open_side(Rerun *side, Error *error)
{
    const RunRecord *record = side->record;
    RunRequest request = {&record->config, true, .resume = json_text(record->metrics.start, "parent")};
    if (side->run)
        run_close(side->run);
    omp_set_num_threads(side->threads);
    side->run = !request.resume || check_parent(record->metrics.start, error) ? run_open_apart(&request, error) : NULL;
    bool ok = side->run && (digests_equal(&run_state(side->run)->train_sha256, &record->train_sha256) ||
                            failure(error, "its data now gives other tokens"));
    if (!ok)
        error_prepend(error, "%s cannot be run again: ", side->path);
    return ok;
}

static bool advance(const Search *search, Rerun *side, int64_t step)
{
    omp_set_num_threads(side->threads);
    for (StepResult result; step_of(side) < step;) {
        report_progress(search->reporter, "running again", (double)step_of(side), (double)step);
        if (!run_step(side->run, &result, search->why_not))
            return false;
        if (result.diverged)
            return failure(search->why_not, "Run again, %s diverges at step %" PRId64, side->path, step_of(side) + 1);
    }
    report_progress(search->reporter, "running again", 1, 1);
    return true;
}

/* Also true where the run recorded no digest. */
static bool repeats_its_record(const Rerun *side)
{
    const RunRecord *record = side->record;
    const EvalEvent *eval = metrics_at(&record->metrics, step_of(side));
    const Digest *recorded = eval ? &eval->digest : record->step == step_of(side) ? &record->digest : NULL;
    Digest now = tensors_digest(run_engine(side->run));
    return !recorded || digests_equal(recorded, &now);
}

/* A run records no checksum of its train.init, so a changed one shows only here. */
static bool fail_to_repeat(const Rerun *side, Error *error)
{
    const char *init = side->record->config.train.init;
    error_set(error, ERROR_FAILED, "Run again here, %s has other bits at step %" PRId64 " than it recorded", side->path,
              step_of(side));
    if (init[0] && !json_text(side->record->metrics.start, "parent"))
        error_append(error, ". Its --init parent, %s, may have changed since, as it does by training further", init);
    return false;
}

/* `origin` is the earliest step that both can be at: 0, or where the later branch begins. */
static bool run_both_to_start(Search *search, int64_t *origin)
{
    for (Rerun *side = search->sides; side < search->sides + 2; side++) {
        if (!open_side(side, search->why_not))
            return false;
        *origin = step_of(side) > *origin ? step_of(side) : *origin;
    }
    search->start = *origin > search->start ? *origin : search->start;
    for (Rerun *side = search->sides; side < search->sides + 2; side++) {
        if (!advance(search, side, search->start))
            return false;
        if (!repeats_its_record(side))
            return fail_to_repeat(side, search->why_not);
    }
    return true;
}

static bool states_agree(const Search *search)
{
    Digest a = tensors_digest_with_moments(run_engine(search->sides[0].run));
    Digest b = tensors_digest_with_moments(run_engine(search->sides[1].run));
    return digests_equal(&a, &b);
}

/* An evaluation's digest leaves out the moments, which may have parted before it. That is seldom long before. */
static bool reach_start(Search *search)
{
    for (int64_t origin = 0, back = 1; run_both_to_start(search, &origin); search->start -= back, back *= 2) {
        if (search->start == 0 || states_agree(search))
            return true;
        if (search->start == origin)
            return failure(search->why_not,
                           "The runs already differ at step %" PRId64 ", where one of them branched off", origin);
    }
    return false;
}

static bool trace_side_by_side(Search *search, Fork *fork)
{
    Fingerprints prints[2] = {0};
    Fork so_far = {0};
    bool ok = true;
    for (int64_t step = search->start; ok && !so_far.found && step < search->end; step++) {
        report_progress(search->reporter, "tracing", (double)(step - search->start),
                        (double)(search->end - search->start));
        for (int i = 0; ok && i < 2; i++) {
            StepResult result;
            omp_set_num_threads(search->sides[i].threads);
            ok = run_visit_step(search->sides[i].run, fingerprints_add_line, &prints[i], &result, search->why_not);
        }
        extend_fork(&so_far, &prints[0], &prints[1]);
        prints[0].count = prints[1].count = 0;
    }
    *fork = so_far.found ? so_far : (Fork){0};
    report_progress(search->reporter, "tracing", 1, 1);
    free(prints[0].items);
    free(prints[1].items);
    return ok;
}

/* A step's values are too many to keep, so once the op is known, both runs go to it once more. */
static bool keep_values(const Search *search, Rerun *side, int64_t step, Trace *trace)
{
    StepResult result;
    if (!open_side(side, search->why_not) || !advance(search, side, step - 1))
        return false;
    if (step == 0)
        run_trace_start(side->run, trace);
    return step == 0 || run_trace_step(side->run, trace, &result, search->why_not);
}

static ValueGap measure_gap(Search *search, const Fingerprint *op)
{
    Trace traces[2] = {trace_create(), trace_create()};
    const TracedOp *kept[2] = {NULL, NULL};
    for (int i = 0; i < 2; i++) {
        traces[i].keep = op->name;
        if (keep_values(search, &search->sides[i], op->step, &traces[i]))
            kept[i] = trace_find(&traces[i], op->name);
    }
    ValueGap gap = kept[0] && kept[1] ? value_gap(kept[0], kept[1]) : (ValueGap){0};
    trace_destroy(&traces[0]);
    trace_destroy(&traces[1]);
    return gap;
}

static void explain_agreement(const Search *search)
{
    bool repeats[2] = {repeats_its_record(&search->sides[0]), repeats_its_record(&search->sides[1])};
    error_set(search->why_not, ERROR_FAILED,
              "Run again here, both configs give the same bits in every op up to step %" PRId64, search->end);
    if (repeats[0] != repeats[1])
        error_append(search->why_not, ", which are those of %s", search->sides[repeats[1]].path);
    error_append(search->why_not,
                 ". So the cause is a build, a machine or a race: try `hslm replay` where each ran, or "
                 "train both with --trace and compare those");
}

static bool made_by_this_build(const RunRecord *record)
{
    Digest own;
    Error unknown;
    bool same = system_executable_digest(&own, &unknown);
    for (size_t i = 0; i < record->origin_count; i++)
        same &= strcmp(record->origins[i].fields[ORIGIN_BINARY], own.hex) == 0;
    return same;
}

static void search_by_running(FirstDivergence *divergence, Search *search)
{
    if (!reach_start(search) || !trace_side_by_side(search, &divergence->fork))
        return;
    if (!divergence->fork.found) {
        explain_agreement(search);
        return;
    }
    divergence->gap = measure_gap(search, &divergence->fork.shared);
    if (!made_by_this_build(search->sides[0].record) || !made_by_this_build(search->sides[1].record))
        error_set(&divergence->remark, ERROR_NONE,
                  "This is where the configs part in this build; another build made a run, and may part earlier");
}

static Fork search_traces(const char *const folders[2])
{
    Fingerprints prints[2] = {0};
    for (int i = 0; i < 2; i++) {
        char *path = path_join(folders[i], RUN_TRACE);
        Error absent;
        trace_file_scan(path, fingerprints_add_line, &prints[i], &absent);
        free(path);
    }
    Fork fork = find_fork(&prints[0], &prints[1]);
    free(prints[0].items);
    free(prints[1].items);
    return fork;
}

/* 0 if the run did not say. */
static int recorded_threads(const RunRecord *record)
{
    long threads = strtol(origin_from_json(record->metrics.start).fields[ORIGIN_THREADS], NULL, 10);
    return threads >= 1 && threads <= THREADS_MAX ? (int)threads : 0;
}

FirstDivergence find_first_divergence(const Comparison *comparison, Reporter *reporter)
{
    FirstDivergence divergence = {0};
    const RunRecord *records = comparison->evidence.trials->runs;
    Search search = {.start = comparison->last_equal_step > 0 ? comparison->last_equal_step : 0,
                     .end = comparison->first_differing_step > 1 ? comparison->first_differing_step : 1,
                     .reporter = reporter,
                     .why_not = &divergence.remark};

    /* Unequal thread counts may be the very cause. */
    int own_threads = omp_get_max_threads(),
        threads[2] = {recorded_threads(&records[0]), recorded_threads(&records[1])};
    bool as_recorded = threads[0] && threads[1] && threads[0] != threads[1];
    for (int i = 0; i < 2; i++)
        search.sides[i] = (Rerun){comparison->paths[i], &records[i], as_recorded ? threads[i] : own_threads};
    search_by_running(&divergence, &search);
    for (int i = 0; i < 2; i++)
        if (search.sides[i].run)
            run_close(search.sides[i].run);
    omp_set_num_threads(own_threads);

    Fork recorded = divergence.remark.message[0] ? search_traces(comparison->paths) : (Fork){0};
    bool no_better = divergence.fork.found && (recorded.first.step > divergence.fork.first.step ||
                                            strcmp(recorded.first.name, divergence.fork.first.name) == 0);
    return recorded.found && !no_better ? (FirstDivergence){recorded, .from_traces = true} : divergence;
}
