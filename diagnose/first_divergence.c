#include "diagnose/first_divergence.h"

#include <inttypes.h>
#include <omp.h>
#include <string.h>

#include "base/files.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "base/paths.h"
#include "trainer/checkpoint/moved_paths.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/loop/run_trace.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/trace/trace_file.h"

/* One of the two runs, being run again from its record. */
typedef struct {
    const char *path;
    const RunRecord *record;
    int threads;
    Reporter *reporter;
    Config config; /* the record's, with each path where its file is now */
    char *parent;  /* the state that it branched from, or NULL */
    StateFile own; /* the run's own state; closed if it has none */
    Run *run;      /* NULL while it is not open */
} Reproduction;

typedef struct {
    Reproduction sides[2]; /* the control and the candidate */
    int64_t start, end;    /* steps start + 1 to end are traced */
} Search;

/* The run's state says where its folder was, so files that have moved along with it are found as in resuming. */
static void find_moved_files(Reproduction *side)
{
    StateFile *own = &side->own;
    if (!state_open(own, side->path, &(Error){0}) || !own->state.folder[0])
        return;
    find_moved_paths(&side->config, own, false);
    if (!side->parent || side->parent[0] != '/' || path_exists(side->parent))
        return;
    AUTO_FREE char *folder = path_folder(own->path);
    AUTO_FREE char *new_folder = path_absolute(NULL, folder);
    AUTO_FREE char *moved = path_moved_along(side->parent, own->state.folder, new_folder);
    if (!path_exists(moved))
        return;
    free(side->parent);
    side->parent = TAKE(moved);
}

static Reproduction reproduction_create(const char *path, const RunRecord *record, int threads, Reporter *reporter)
{
    const char *parent = json_text(record->metrics.start, "parent");
    Reproduction side = {path, record, threads, reporter, record->config, parent ? path_from_text(parent) : NULL};
    find_moved_files(&side);
    return side;
}

static void reproduction_destroy(Reproduction *side)
{
    if (side->run)
        run_close(side->run);
    state_close(&side->own);
    free(side->parent);
}

static int64_t step_of(const Reproduction *side)
{
    return run_state(side->run)->schedule.step;
}

/* A branch is reproduced from its parent state, so that file must not have changed. */
static bool check_parent(const char *path, Digest recorded, Error *error)
{
    AUTO(state_close) StateFile parent = {0};
    if (!state_open(&parent, path, error))
        return false;
    if (!digests_equal(&parent.checksum, &recorded))
        return failure(error, "%s, which it branched from, has changed since", parent.path);
    return true;
}

static bool open_run(Reproduction *side, Error *error)
{
    const RunRecord *record = side->record;
    if (side->parent && !check_parent(side->parent, digest_in(record->metrics.start, "parent_checksum"), error))
        return false;
    RunRequest request = {&side->config, .has_config_file = true, .resume = side->parent};
    if (side->own.path && digests_equal(&side->own.state.train_sha256, &record->train_sha256))
        request.repeats = &side->own;
    side->run = run_open_in_memory(&request, error);
    if (!side->run)
        return false;
    if (!digests_equal(&run_state(side->run)->train_sha256, &record->train_sha256))
        return failure(error, "its data now gives other tokens");
    return true;
}

/* Puts a side at its first step: 0, or the step at which it branched. */
static bool restart(Reproduction *side, Error *error)
{
    if (side->run)
        run_close(TAKE(side->run));
    omp_set_num_threads(side->threads);
    if (open_run(side, error))
        return true;
    error_prepend(error, "%s cannot be run again: ", side->path);
    return false;
}

static bool advance(Reproduction *side, int64_t step, Error *error)
{
    omp_set_num_threads(side->threads);
    for (StepResult result; step_of(side) < step;) {
        report_progress(side->reporter, "running again", (double)step_of(side), (double)step);
        if (!run_step(side->run, &result, error))
            return false;
        if (result.diverged)
            return failure(error, "Run again, %s diverges at step %" PRId64, side->path, step_of(side) + 1);
    }
    report_progress(side->reporter, "running again", 1, 1);
    return true;
}

/* Whether the weights have the digest that the run recorded for this step. True if it recorded none. */
static bool matches_record(const Reproduction *side)
{
    const RunRecord *record = side->record;
    const EvalEvent *eval = metrics_at(&record->metrics, step_of(side));
    if (!eval && record->step != step_of(side))
        return true;
    Digest now = tensors_digest(run_engine(side->run));
    return digests_equal(eval ? &eval->digest : &record->digest, &now);
}

static bool check_record(const Reproduction *side, Error *error)
{
    if (matches_record(side))
        return true;
    error_set(error, ERROR_FAILED, "Run again here, %s has other bits at step %" PRId64 " than it recorded", side->path,
              step_of(side));

    /* A run records no checksum of its train.init, so a change to that file shows only here. */
    const char *init = side->config.train.init;
    if (init[0] && !side->parent)
        error_append(error, ". Its --init parent, %s, may have changed since, as it does by training further", init);
    return false;
}

static bool states_agree(const Run *a, const Run *b)
{
    Digest digest_a = tensors_digest_with_moments(run_engine(a)), digest_b = tensors_digest_with_moments(run_engine(b));
    return digests_equal(&digest_a, &digest_b);
}

/* Runs both sides to search->start. An evaluation's digest leaves out the optimizer's moments, so those may differ
 * there already. Then the start moves back by 1, 2, 4 ... steps, since the cause is seldom much earlier. */
static bool reach_start(Search *search, Error *error)
{
    Reproduction *a = &search->sides[0], *b = &search->sides[1];
    for (int64_t back = 1;; back *= 2) {
        if (!restart(a, error) || !restart(b, error))
            return false;
        int64_t earliest = step_of(a) > step_of(b) ? step_of(a) : step_of(b); /* 0, or where the later branch begins */
        if (search->start < earliest)
            search->start = earliest;
        for (Reproduction *side = a; side <= b; side++)
            if (!advance(side, search->start, error) || !check_record(side, error))
                return false;
        if (search->start == 0 || states_agree(a->run, b->run))
            return true;
        if (search->start == earliest)
            return failure(error, "The runs already differ at step %" PRId64 ", where one of them branched off",
                           earliest);
        search->start -= back;
    }
}

static bool fingerprint_step(Reproduction *side, Fingerprints *prints, Error *error)
{
    StepResult result;
    omp_set_num_threads(side->threads);
    return run_visit_step(side->run, fingerprints_add_line, prints, &result, error);
}

/* Steps both sides together until an op differs, or up to search->end. */
static bool trace_side_by_side(Search *search, OpDivergence *op, Error *error)
{
    Reporter *reporter = search->sides[0].reporter;
    int64_t steps = search->end - search->start;
    for (int64_t done = 0; done < steps && !op->found; done++) {
        report_progress(reporter, "tracing", (double)done, (double)steps);
        AUTO(fingerprints_destroy) Fingerprints a = {0};
        AUTO(fingerprints_destroy) Fingerprints b = {0};
        if (!fingerprint_step(&search->sides[0], &a, error) || !fingerprint_step(&search->sides[1], &b, error))
            return false;
        find_op_divergence(op, &a, &b);
    }
    report_progress(reporter, "tracing", 1, 1);
    return true;
}

/* A whole step's values are too many to keep, so once the op is known, a side is run up to it once more. Returns the
 * op with its values, which `trace` owns, or NULL. */
static const TracedOp *trace_values(Reproduction *side, const Fingerprint *op, Trace *trace, Error *error)
{
    StepResult result;
    trace->keep = op->name;
    if (!restart(side, error) || !advance(side, op->step - 1, error))
        return NULL;
    if (op->step == 0)
        run_trace_start(side->run, trace);
    else if (!run_trace_step(side->run, trace, &result, error))
        return NULL;
    return trace_find(trace, op->name);
}

static ValueGap measure_gap(Search *search, const Fingerprint *op, Error *error)
{
    AUTO(trace_destroy) Trace trace_a = trace_create();
    AUTO(trace_destroy) Trace trace_b = trace_create();
    const TracedOp *a = trace_values(&search->sides[0], op, &trace_a, error);
    if (!a)
        return (ValueGap){0};
    const TracedOp *b = trace_values(&search->sides[1], op, &trace_b, error);
    return b ? value_gap(a, b) : (ValueGap){0};
}

/* Explains that the reproductions agree although the runs did not, and names the run that they match, if only one. */
static void explain_agreement(const Search *search, Error *remark)
{
    const Reproduction *a = &search->sides[0], *b = &search->sides[1];
    error_set(remark, ERROR_FAILED, "Run again here, both configs give the same bits in every op up to step %" PRId64,
              search->end);
    bool matches_a = matches_record(a);
    if (matches_a != matches_record(b))
        error_append(remark, ", which are those of %s", matches_a ? a->path : b->path);
    error_append(remark, ". So the cause is a build, a machine or a race: try `hslm replay` where each ran, or "
                         "train both with --trace and compare those");
}

static bool made_by_this_build(const RunRecord *record)
{
    Digest own;
    Error ignored;
    if (!system_executable_digest(&own, &ignored))
        return false;
    for (size_t i = 0; i < record->origin_count; i++)
        if (strcmp(record->origins[i].fields[ORIGIN_BINARY], own.hex) != 0)
            return false;
    return true;
}

static void search_by_running(FirstDivergence *divergence, Search *search)
{
    Error *remark = &divergence->remark;
    if (!reach_start(search, remark) || !trace_side_by_side(search, &divergence->op, remark))
        return;
    if (!divergence->op.found) {
        explain_agreement(search, remark);
        return;
    }
    divergence->gap = measure_gap(search, &divergence->op.shared, remark);
    if (made_by_this_build(search->sides[0].record) && made_by_this_build(search->sides[1].record))
        return;
    error_append(remark,
                 "%sThis is where the configs first differ in this build. Another build made one of the runs, "
                 "so they may differ earlier",
                 remark->message[0] ? ". " : "");
}

/* A run without a readable trace file gives an empty list. */
static Fingerprints read_trace(const char *folder)
{
    Fingerprints prints = {0};
    AUTO_FREE char *path = path_join(folder, RUN_TRACE);
    Error ignored;
    trace_file_scan(path, fingerprints_add_line, &prints, &ignored);
    return prints;
}

/* Prefer the trace files' finding, unless it is later or is the same op. */
static void search_traces(FirstDivergence *divergence, const char *const folders[2])
{
    AUTO(fingerprints_destroy) Fingerprints a = read_trace(folders[0]);
    AUTO(fingerprints_destroy) Fingerprints b = read_trace(folders[1]);
    OpDivergence traced = {0};
    find_op_divergence(&traced, &a, &b);
    const Fingerprint *known = &divergence->op.first;
    if (divergence->op.found && (traced.first.step > known->step || strcmp(traced.first.name, known->name) == 0))
        return;
    if (traced.found)
        *divergence = (FirstDivergence){traced, .from_traces = true};
}

/* Returns 0 if the run recorded no valid count. */
static int recorded_threads(const RunRecord *record)
{
    long threads = strtol(origin_from_json(record->metrics.start).fields[ORIGIN_THREADS], NULL, 10);
    return threads >= 1 && threads <= THREADS_MAX ? (int)threads : 0;
}

FirstDivergence find_first_divergence(const Comparison *comparison, Reporter *reporter)
{
    const RunRecord *records = comparison->evidence.seeds->runs;
    Search search = {.start = comparison->last_equal_step,
                     .end = comparison->first_differing_step > 1 ? comparison->first_differing_step : 1};

    /* Runs that had different thread counts get them again, since that may be the cause. */
    int own_threads = omp_get_max_threads();
    int threads[2] = {recorded_threads(&records[0]), recorded_threads(&records[1])};
    bool as_recorded = threads[0] && threads[1] && threads[0] != threads[1];
    for (int i = 0; i < 2; i++)
        search.sides[i] =
            reproduction_create(comparison->paths[i], &records[i], as_recorded ? threads[i] : own_threads, reporter);

    FirstDivergence divergence = {0};
    search_by_running(&divergence, &search);
    for (int i = 0; i < 2; i++)
        reproduction_destroy(&search.sides[i]);
    omp_set_num_threads(own_threads);
    if (divergence.remark.message[0])
        search_traces(&divergence, comparison->paths);
    return divergence;
}
