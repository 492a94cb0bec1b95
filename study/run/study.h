/* Runs a study in its folder, from wherever it last stopped: first the data, then the long runs, and last the timing.
 */
#pragma once

#include "base/os/held_folder.h"
#include "study/judge/findings.h"
#include "trainer/loop/run.h"

/* The pointers are borrowed, and must outlive the study. */
typedef struct {
    Plan *plan;           /* study_open sets its hash */
    const char *out;      /* the folder; NULL: a new one under runs/ */
    int jobs;             /* long runs at a time */
    int launched_threads; /* for each launched command of an arm that sets none; 0: its own default */
    bool skip_timing;
    Reporter *reporter;
    RunControl *signals; /* requests to save or stop, which are passed on to the runs */
} StudyRequest;

typedef struct Study Study;

/* Checks all that can be checked without a run, locks the folder, stores the plan there, and reads the results so far.
 */
Study *study_open(const StudyRequest *request, Error *error);
void study_close(Study *study);

typedef enum { STUDY_FINISHED, STUDY_STOPPED, STUDY_FAILED } StudyEnd;

/* Does the work that remains, until a signal asks it to stop. The error counts only with STUDY_FAILED. */
StudyEnd study_run(Study *study, Error *error);

const HeldFolder *study_folder(const Study *study);
Findings study_findings(const Study *study); /* after STUDY_FINISHED; they point into the study */
