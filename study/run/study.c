#include "study/run/study.h"

#include <inttypes.h>

#include "study/run/data.h"
#include "study/run/queue.h"
#include "study/run/secrets.h"
#include "study/run/spare_cache.h"
#include "study/run/timing.h"
#include "trainer/run_folder/run_folder.h"

struct Study {
    Plan *plan;
    int at_once;
    bool skip_timing;
    Runner runner;
    ConfigText executables[2]; /* the control's and the candidate's; empty until `prepare` */
    Cache spare_cache;
    Evidence evidence;
    Job *jobs; /* seed by seed, so that pairs are complete early; jobs[arm] has the first seed */
    size_t job_count;
};

static bool check_launcher(const cJSON *launcher, Error *error)
{
    AUTO_FREE char *path = child_find_program(launcher->valuestring, error);
    if (!path)
        error_append(error, "; install it, or change the study's launcher");
    return path;
}

/* Finds the programs and the data. A finished study needs neither, so this is done only when there is work. */
static bool prepare(Study *study, bool data_known, Error *error)
{
    if (study->runner.launcher && !check_launcher(study->runner.launcher, error))
        return false;
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        AUTO_FREE char *path = hslm_executable(study->plan->arms[arm].executable, error);
        if (!path)
            return false;
        snprintf(study->executables[arm], sizeof(ConfigText), "%s", path);
    }
    if (!spare_cache_open(&study->spare_cache, study->plan, study->runner.reporter, error))
        return false;
    return data_prepare(&study->evidence, study->plan, data_known, study->runner.reporter, error);
}

/* A new study is prepared before its folder is made, so that a refusal leaves nothing behind. */
static bool open_folder(Study *study, const char *out, Error *error)
{
    StudyFolder *folder = &study->runner.folder;
    bool begun = out && run_folder_has(out, STUDY_PLAN);
    if (out && !begun && !folder_check_unused(out, error))
        return false;
    if (!begun && !prepare(study, false, error))
        return false;
    if (!folder_claim(folder, out, study->plan, study->runner.reporter, error))
        return false;
    if (!folder_conceal_urls(folder, study->plan, error))
        return false;
    data_follow_move(study->plan, folder);
    if (run_folder_has(folder->held.path, STUDY_DATA))
        return data_load(&study->evidence, folder, error);
    if (study->plan->renames_data)
        return refusal(error,
                       "%s holds a study that names other data, and has no " STUDY_DATA
                       " to tell whether the tokens are the same; name the data as its " STUDY_PLAN
                       " does, or use a new --out",
                       folder->held.path);
    if (begun && !prepare(study, false, error))
        return false;
    return data_save(&study->evidence, folder, error);
}

static const Job *add_job(Study *study, SeedRuns *paired, Arm arm)
{
    Job *job = &study->jobs[study->job_count++];
    *job = (Job){
        .runner = &study->runner,
        .arm = arm_names[arm],
        .plan = plan_run(study->plan, arm, paired->seed),
        .executable = study->executables[planned_arm(arm)],
        .data = &study->evidence.data[planned_arm(arm)],
        .final_windows = study->evidence.final_windows,
        .may_diverge = arm == ARM_CANDIDATE,
        .record = &paired->runs[arm],
    };
    snprintf(job->name, sizeof job->name, "%s-%" PRIu64, job->arm, paired->seed);
    return job;
}

static bool read_results(Study *study, Error *error)
{
    Evidence *evidence = &study->evidence;
    const Plan *plan = study->plan;
    evidence->arm_count = plan->twin ? ARMS : ARM_TWIN;
    evidence->same_windows = configs_share_windows(&plan->arms[ARM_CONTROL].config, &plan->arms[ARM_CANDIDATE].config);
    evidence->same_threads = plan->arms[ARM_CONTROL].threads == plan->arms[ARM_CANDIDATE].threads;
    evidence->seeds = allocate(plan->seed_count, sizeof(SeedRuns));
    evidence->seed_count = plan->seed_count;
    study->jobs = allocate(plan->seed_count * evidence->arm_count, sizeof(Job));
    for (size_t i = 0; i < plan->seed_count; i++) {
        evidence->seeds[i].seed = plan->seeds[i];
        for (Arm arm = 0; arm < evidence->arm_count; arm++)
            if (!job_read(add_job(study, &evidence->seeds[i], arm), error))
                return false;
    }
    return timing_load(evidence, plan, &study->runner.folder, error);
}

static bool needs_timing(const Study *study)
{
    return !study->skip_timing && timing_is_due(&study->evidence, study->plan);
}

static bool has_work(const Study *study)
{
    for (size_t i = 0; i < study->job_count; i++)
        if (!run_is_settled(study->jobs[i].record))
            return true;
    return needs_timing(study);
}

static bool load(Study *study, const char *out, Error *error)
{
    if (!open_folder(study, out, error) || !read_results(study, error))
        return false;
    bool is_prepared = study->executables[ARM_CONTROL][0];
    if (has_work(study) && !is_prepared)
        return prepare(study, true, error);
    /* Even a finished study must not give its verdict for other data. */
    if (study->plan->renames_data)
        return data_prepare(&study->evidence, study->plan, true, study->runner.reporter, error);
    return true;
}

Study *study_open(const StudyRequest *request, Error *error)
{
    Study *study = allocate(1, sizeof *study);
    *study = (Study){request->plan,
                     request->jobs,
                     request->skip_timing,
                     {request->plan->launcher->child, request->launched_threads, request->reporter, request->signals}};
    if (load(study, request->out, error))
        return study;
    held_folder_name_in_error(study_folder(study), error);
    study_close(study);
    return NULL;
}

/* Runs each arm for no steps, so that a candidate that cannot start is found before the control has trained for hours.
 */
static bool dry_run_arms(const Study *study, Error *error)
{
    const Runner *runner = &study->runner;
    AUTO_FREE char *folder = held_folder_name(study_folder(study));
    if (runner->launcher) /* the launcher may wait long in a queue, so say what is happening */
        report_note(runner->reporter, "Trying each arm through %s, whose messages go to %s/" STUDY_LOGS ".",
                    runner->launcher->valuestring, folder);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        Job job = study->jobs[arm];
        job.plan.config.train.steps = 0;
        AUTO(record_destroy) RunRecord record = {0};
        if (job_run_in_scratch(job, "", &record, error))
            continue;
        held_folder_name_in_error(study_folder(study), error); /* while the folder still has a name */
        if (runner->folder.is_new && !runner->signals->stop)
            folder_undo(&runner->folder);
        return false;
    }
    return true;
}

static void warn_of_other_build(const Job *job)
{
    Error ignored;
    Digest now;
    AUTO_FREE char *executable = hslm_executable(job->plan.executable, &ignored);
    const RunRecord *run = job->record;
    if (executable && run->origin_count && digest_of_file(executable, &now, &ignored) &&
        strcmp(now.hex, run->origins[0].fields[ORIGIN_BINARY]) != 0)
        report_warning(job->runner->reporter, OTHER_BUILD_WARNING,
                       "The %s's runs so far are of another build than %s is now. To try this one, use a new --out.",
                       job->arm, executable);
}

static bool do_work(Study *study, Error *error)
{
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        warn_of_other_build(&study->jobs[arm]);
    if (!study->jobs[ARM_CONTROL].record->origin_count && !dry_run_arms(study, error))
        return false;
    if (!queue_run(study->jobs, study->job_count, study->at_once, error))
        return false;
    if (!needs_timing(study))
        return true;
    return timing_run(&study->evidence, study->plan, study->jobs, error);
}

StudyEnd study_run(Study *study, Error *error)
{
    if (do_work(study, error))
        return STUDY_FINISHED;
    if (study->runner.signals->stop)
        return STUDY_STOPPED;
    held_folder_name_in_error(study_folder(study), error);
    return STUDY_FAILED;
}

const HeldFolder *study_folder(const Study *study)
{
    return &study->runner.folder.held;
}

Findings study_findings(const Study *study)
{
    return findings_of(study->plan, &study->evidence, study->runner.reporter);
}

void study_close(Study *study)
{
    folder_release(&study->runner.folder);
    cache_close(&study->spare_cache);
    evidence_destroy(&study->evidence);
    free(study->jobs);
    free(study);
}
