/* One run of a study: where it lies, how it starts, and whether it is what it should be. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/tree.h"
#include "study/run/phases.h"

RunName run_name(Arm arm, uint64_t seed)
{
    RunName name;
    snprintf(name.text, sizeof name.text, "%s-%" PRIu64, arm_names[arm], seed);
    return name;
}

char *study_log_stem(const Study *study, const char *name)
{
    return format_text("%s/" STUDY_LOGS "/%s", study->folder, name);
}

Launch study_launch(const Study *study, Arm arm, const char *stem)
{
    Arm own = planned_arm(arm);
    return (Launch){study->plan.launcher, study->executables[own], study->plan.arms[own].threads, .stem = stem};
}

bool may_go_on(const Study *study, Error *error)
{
    return !study->control->stop || failure(error, "%s", "");
}

bool run_is_settled(const RunRecord *run)
{
    return run->status == RECORD_DIVERGED || isfinite(run->final_loss);
}

static bool check_claims(const Study *study, Arm arm, const Config *planned, const RunRecord *run, Error *error)
{
    cJSON *differences = config_differences(planned, &run->config);
    bool ok =
        !differences->child || failure(error, "it ran with another %s than the study's", differences->child->string);
    cJSON_Delete(differences);
    for (size_t i = 0; ok && i < run->origin_count; i++) {
        const char *reported = run->origins[i].fields[ORIGIN_PRECISION], *claimed = precision_name(planned->precision);
        ok = strcmp(reported, claimed) == 0 ||
             failure(error, "its engine reported the precision \"%s\", but its arm is %s", reported, claimed);
    }
    return ok && (data_facts_match(&study->evidence.data[planned_arm(arm)], &run->train_sha256, &run->valid_sha256) ||
                  failure(error, "it read other tokens than the study's, so it pairs with no other run"));
}

/* One that is damaged, or is of other weights or text, is simply taken again. */
static void read_final_loss(RunRecord *run, const char *folder)
{
    char *path = path_join(folder, STUDY_FINAL);
    Error ignored;
    cJSON *result = json_read_file(path, &ignored);
    Digest weights = digest_in(result, "digest"), text = digest_in(result, "valid_sha256");
    if (json_member(result, "valid_full_loss") && digests_equal(&weights, &run->digest) &&
        digests_equal(&text, &run->valid_sha256)) {
        run->final_loss = json_number(result, "valid_full_loss");
        run->final_origin = origin_from_json(result);
        run->status = isfinite(run->final_loss) ? RECORD_DONE : RECORD_DIVERGED;
    }
    cJSON_Delete(result);
    free(path);
}

bool run_collect(Study *study, SeedRuns *seed_runs, Arm arm, Error *error)
{
    RunRecord *run = &seed_runs->runs[arm];
    char *folder = path_join(study->folder, run_name(arm, seed_runs->seed).text);
    ArmPlan planned = plan_run(&study->plan, arm, seed_runs->seed);
    record_destroy(run);
    bool ok = record_read(run, folder, error);
    if (ok && run->origin_count && !check_claims(study, arm, &planned.config, run, error)) {
        error_prepend(error, "%s: ", folder);
        error_append(error, "; delete that folder to run it again");
        ok = false;
    }
    if (ok && run->status == RECORD_DONE)
        read_final_loss(run, folder);
    if (ok && run->status == RECORD_DIVERGED && arm != ARM_CANDIDATE)
        ok = failure(error,
                     "%s: the %s diverged after step %" PRId64 ", so there is nothing to hold the candidate to; "
                     "make the control stable, and use a new --out",
                     folder, arm_names[arm], run->step);
    free(folder);
    return ok;
}

static bool check_scratch_run(const Study *study, Arm arm, const Config *config, const Child *child,
                              const RunRecord *record, Error *error)
{
    if (record->status != RECORD_DIVERGED && !child_succeeded(child, error))
        return false;
    bool ok = record->status == RECORD_UNFINISHED
                  ? failure(error, "it left no finished run; is it hslm, and does it see this folder?")
                  : check_claims(study, arm, config, record, error);
    if (!ok)
        error_prepend(error, "the %s's executable %s: ", arm_names[arm], study->executables[arm]);
    return ok;
}

bool run_in_scratch(const Study *study, Arm arm, const Config *config, const char *name, RunRecord *record,
                    Error *error)
{
    *record = (RunRecord){0};
    char *folder = path_join(study->folder, STUDY_SCRATCH), *stem = study_log_stem(study, name);
    Launch launch = study_launch(study, arm, stem);
    remove_tree(folder);
    Child child;
    bool ok = may_go_on(study, error) &&
              child_start_training(&child, &launch, config, folder, (const char *[]){"--quiet", NULL}, error);
    if (ok)
        child_wait(&child, &study->control->stop);
    ok = ok && may_go_on(study, error) && record_read(record, folder, error) &&
         check_scratch_run(study, arm, config, &child, record, error);
    remove_tree(folder);
    free(stem);
    free(folder);
    return ok;
}
