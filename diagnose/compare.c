#include "diagnose/compare.h"

#include <math.h>

#include "base/files.h"
#include "base/memory.h"
#include "study/judge/logged_warnings.h"

bool read_compared_run(RunRecord *run, const char *path, Error *error)
{
    if (!path_is_folder(path))
        return record_read_state(run, path, error);
    if (!record_read(run, path, error))
        return false;
    if (!run->metrics.eval_count || !run->origin_count)
        return refusal(error, "%s: no run has logged an evaluation here; name a run's folder or a state file", path);
    return true;
}

/* Must be called by rising step. Steps after the first difference are ignored. */
static void compare_digests(Comparison *comparison, int64_t step, const Digest *a, const Digest *b)
{
    if (comparison->bits == OUTCOME_FAILS)
        return;
    if (digests_equal(a, b)) {
        comparison->last_equal_step = step;
    } else {
        comparison->first_differing_step = step;
        comparison->bits = OUTCOME_FAILS;
    }
}

static void compare_bits(Comparison *comparison, const RunRecord *a, const RunRecord *b)
{
    comparison->bits = a->step == b->step ? OUTCOME_HOLDS : OUTCOME_INCONCLUSIVE;
    size_t count;
    AUTO_FREE EvalPair *pairs = pair_evaluations(a, b, &count);
    for (size_t i = 0; i < count; i++)
        compare_digests(comparison, pairs[i].a->step, &pairs[i].a->digest, &pairs[i].b->digest);

    /* A run also has a digest at its last step, even if it was stopped between evaluations. */
    const RunRecord *shorter = a->step < b->step ? a : b, *longer = shorter == a ? b : a;
    const EvalEvent *eval = metrics_at(&longer->metrics, shorter->step);
    if (a->step == b->step)
        compare_digests(comparison, a->step, &a->digest, &b->digest);
    else if (eval)
        compare_digests(comparison, shorter->step, &shorter->digest, &eval->digest);
}

static bool both_logged(const RunRecord *a, const RunRecord *b)
{
    return a->metrics.eval_count && b->metrics.eval_count;
}

EvalEvent eval_or_missing(const EvalEvent *eval)
{
    return eval ? *eval : (EvalEvent){.valid_full_loss = NAN, .bits_per_byte = NAN};
}

EvalEvent final_eval(const RunRecord *run)
{
    return eval_or_missing(run->status == RECORD_DIVERGED ? NULL : metrics_last(&run->metrics));
}

static void compare_losses(Evidence *evidence)
{
    RunRecord *a = &evidence->seeds->runs[ARM_CONTROL], *b = &evidence->seeds->runs[ARM_CANDIDATE];
    evidence->same_windows = both_logged(a, b) && digests_equal(&a->valid_sha256, &b->valid_sha256) &&
                             configs_share_windows(&a->config, &b->config);
    for (RunRecord *run = a; evidence->same_windows && run <= b; run++) {
        run->final_loss = final_eval(run).valid_full_loss;
        run->final_bits_per_byte = final_eval(run).bits_per_byte;
    }
}

void warn_of_unlike_runs(const RunRecord *a, const RunRecord *b, Reporter *reporter)
{
    if (!both_logged(a, b))
        report_warning(reporter, "no_log", "A state file has no log beside it, so only bits and settings compare.");
    else if (!digests_equal(&a->valid_sha256, &b->valid_sha256))
        report_warning(
            reporter, "runs_differ_in_text",
            "The runs have different tokenizers or held-out text, so their losses do not compare. `hslm eval --data` "
            "gives bits per byte on one text.");
    else if (!configs_share_windows(&a->config, &b->config))
        report_warning(
            reporter, "runs_differ_in_windows",
            "The runs are evaluated on different windows, so their losses do not compare. `hslm eval --set` can score "
            "both alike.");
    if (a->step != b->step)
        report_warning(reporter, "runs_differ_in_steps", "The runs end at different steps.");
    if (a->status == RECORD_DIVERGED || b->status == RECORD_DIVERGED)
        report_warning(reporter, "run_diverged", "A run diverged.");
    if (!records_share_machine(a, b))
        report_warning(reporter, "unlike_machines", "The runs used unlike machines, so their speeds do not compare.");
}

bool comparison_read(Comparison *comparison, const char *first, const char *second, Error *error)
{
    Evidence evidence = {ARM_TWIN, allocate(1, sizeof(SeedRuns)), .seed_count = 1, .confidence = USUAL_CONFIDENCE};
    *comparison = (Comparison){{first, second}, evidence, .last_equal_step = -1, .first_differing_step = -1};
    RunRecord *a = &evidence.seeds->runs[ARM_CONTROL], *b = &evidence.seeds->runs[ARM_CANDIDATE];
    if (!read_compared_run(a, first, error) || !read_compared_run(b, second, error))
        return false;
    comparison->differences = config_differences(&a->config, &b->config);
    compare_bits(comparison, a, b);
    Reporter gathered = {0};
    compare_losses(&comparison->evidence);
    warn_of_unlike_runs(a, b, &gathered);
    warn_of_runs(&comparison->evidence, &gathered);
    comparison->warnings = gathered.warnings;
    comparison->figures = figures_of(&comparison->evidence);
    return true;
}

void comparison_destroy(Comparison *comparison)
{
    evidence_destroy(&comparison->evidence);
    cJSON_Delete(comparison->differences);
    cJSON_Delete(comparison->warnings);
}
