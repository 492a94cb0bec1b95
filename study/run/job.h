/* A job is one run of one arm: training it, evaluating it, and checking that its folder holds what was planned. */
#pragma once

#include "study/judge/evidence.h"
#include "study/run/folder.h"
#include "study/run/hslm_child.h"
#include "trainer/loop/run.h"

/* What all jobs share. */
typedef struct {
    const cJSON *launcher; /* its first word, or NULL */
    int launched_threads;  /* as in StudyRequest */
    Reporter *reporter;
    RunControl *signals;
    StudyFolder folder;
} Runner;

/* Its pointers are borrowed. */
typedef struct {
    const Runner *runner;
    char name[48];   /* of its folder and its logs, such as "control-1729" */
    const char *arm; /* the arm's name */
    ArmPlan plan;
    const char *executable; /* from hslm_executable; needed only to start it */
    const DataFacts *data;  /* the tokens that it must read */
    FinalWindows final_windows;
    bool may_diverge; /* if not, its divergence is an error */
    RunRecord *record;
} Job;

/* Fails once there has been a request to stop, which unwinds the work. study_run turns that into STUDY_STOPPED. */
bool runner_may_go_on(const Runner *runner, Error *error);

bool run_is_settled(const RunRecord *run); /* it diverged, or has its final loss */

/* Reads the job's folder into its record. Fails if the run there had another config, precision or data. */
bool job_read(const Job *job, Error *error);

/* Updates just the record's step, while the job is training. */
void job_read_step(const Job *job);

/* Starts what the job needs next: its final evaluation if the record is RECORD_DONE, and otherwise its training. */
HslmChild *job_start(const Job *job, CoreShare cores, Error *error);

/* Stores the result of a final evaluation that succeeded, where job_read finds it. */
bool job_save_evaluation(const Job *job, const HslmChild *child, Error *error);

/* Trains a shortened copy of a job to its end, in a folder that is then removed, with evaluations of only one window.
 * Its logs are named after the arm and `suffix`. `record` starts zeroed, and the caller destroys it. */
bool job_run_in_scratch(Job job, const char *suffix, RunRecord *record, Error *error);
