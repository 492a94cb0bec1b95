#include "study/run/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "study/run/phases.h"
#include "trainer/run_folder/run_folder.h"

static bool prepare(Study *study, bool data_known, Error *error)
{
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        study->executables[arm] = child_executable(study->plan.arms[arm].executable, error);
        if (!study->executables[arm])
            return false;
    }
    return data_prepare(study, data_known, error);
}

static bool collect_runs(Study *study, Error *error)
{
    Evidence *evidence = &study->evidence;
    const Plan *plan = &study->plan;
    evidence->arm_count = plan_arm_count(plan);
    evidence->same_windows = configs_share_windows(&plan->arms[ARM_CONTROL].config, &plan->arms[ARM_CANDIDATE].config);
    evidence->same_threads = plan->arms[ARM_CONTROL].threads == plan->arms[ARM_CANDIDATE].threads;
    evidence->trials = allocate(plan->seed_count, sizeof(SeedRuns));
    evidence->trial_count = plan->seed_count;
    for (size_t i = 0; i < plan->seed_count; i++) {
        evidence->trials[i].seed = plan->seeds[i];
        for (Arm arm = 0; arm < evidence->arm_count; arm++)
            if (!run_collect(study, &evidence->trials[i], arm, error))
                return false;
    }
    return true;
}

static size_t count_unsettled(const Evidence *evidence)
{
    size_t count = 0;
    for (size_t i = 0; i < evidence->trial_count; i++)
        for (Arm arm = 0; arm < evidence->arm_count; arm++)
            count += !run_is_settled(&evidence->trials[i].runs[arm]);
    return count;
}

static bool has_work(const Study *study)
{
    return count_unsettled(&study->evidence) || (timing_is_due(study) && !study->skip_timing);
}

bool study_open(Study *study, const char *folder, Error *error)
{
    bool begun = folder && run_folder_has(folder, STUDY_PLAN);
    if (!begun && !((!folder || folder_check_unused(folder, error)) && prepare(study, false, error)))
        return false;
    if (!folder_claim(study, folder, error))
        return false;
    bool data_known = run_folder_has(study->folder, STUDY_DATA);
    bool ok =
        data_known ? data_load(study, error) : (!begun || prepare(study, false, error)) && data_save(study, error);
    return ok && collect_runs(study, error) && timing_load(study, error) &&
           (study->executables[ARM_CONTROL] || !has_work(study) || prepare(study, true, error));
}

/* A candidate that cannot start should not be found out after the control's hours. */
static bool rehearse(const Study *study, Error *error)
{
    const cJSON *launcher = study->plan.launcher->child;
    if (launcher) /* whose queue may be long */
        report_note(study->reporter, "Trying each arm through %s, whose messages go to %s/" STUDY_LOGS ".",
                    launcher->valuestring, study->name);
    bool ok = true;
    for (Arm arm = ARM_CONTROL; ok && arm <= ARM_CANDIDATE; arm++) {
        Config config = plan_run(&study->plan, arm, study->plan.seeds[0]).config;
        config.train.steps = 0;
        config.eval.windows = 1;
        config.checkpoint.best = false;
        RunRecord record;
        ok = run_in_scratch(study, arm, &config, arm_names[arm], &record, error);
        record_destroy(&record);
    }
    if (!ok && study->is_new && !study->control->stop)
        folder_undo(study);
    return ok;
}

static void note_other_build(const Study *study, Arm arm)
{
    Error ignored;
    Digest now;
    char *executable = child_executable(study->plan.arms[arm].executable, &ignored);
    const RunRecord *run = &study->evidence.trials[0].runs[arm];
    if (executable && run->origin_count && digest_of_file(executable, &now, &ignored) &&
        strcmp(now.hex, run->origins[0].fields[ORIGIN_BINARY]) != 0)
        report_note(study->reporter,
                    "The %s's runs so far are of another build than %s is now. To try this one, use a new --out.",
                    arm_names[arm], executable);
    free(executable);
}

bool study_run(Study *study, Error *error)
{
    const Evidence *evidence = &study->evidence;
    size_t unsettled = count_unsettled(evidence);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        note_other_build(study, arm);
    if (!evidence->trials[0].runs[ARM_CONTROL].origin_count && !rehearse(study, error))
        return false;
    if (unsettled)
        report_note(study->reporter, "%s: %zu of %zu runs to do, on %s", study->name, unsettled,
                    evidence->trial_count * evidence->arm_count, evidence->data[ARM_CONTROL].name);
    return (!unsettled || queue_run(study, error)) && (!has_work(study) || timing_run(study, error));
}

void study_close(Study *study)
{
    folder_release(study);
    evidence_destroy(&study->evidence);
    plan_destroy(&study->plan);
    free(study->executables[ARM_CONTROL]);
    free(study->executables[ARM_CANDIDATE]);
    free(study->folder);
    free(study->name);
    *study = (Study){0};
}
