/* Runs a study in its folder, from wherever it stands: the data, the long runs, and last the timing. */
#pragma once

#include "study/plan/plan.h"
#include "trainer/loop/run.h"

#define STUDY_PLAN "study.json"
#define STUDY_DATA "data.json"
#define STUDY_TIMING "timing.json"
#define STUDY_FINAL "final.json" /* in each run's folder */
#define STUDY_LOGS "logs"
#define STUDY_SCRATCH "scratch" /* the folder of a run that is not kept */

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    Plan plan;
    int jobs;
    bool skip_timing;
    Reporter *reporter;
    RunControl *control; /* its requests are passed on to the runs */

    char *name, *folder;  /* the folder as it was given, and from the root */
    char *executables[2]; /* the control's and the candidate's, once there is work for them */
    int lock, children_lock;
    bool is_new, made_folder;
    Evidence evidence;
} Study;

/* Checks all that can be checked without a run, stores the plan, and reads what has been done. A NULL folder is a new
 * one under runs/. Close the study after a failure too. */
bool study_open(Study *study, const char *folder, Error *error);
void study_close(Study *study); /* and its plan */

/* Completes the evidence. If `control` stops it, the result is false and the error has no message. */
bool study_run(Study *study, Error *error);
