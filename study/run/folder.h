/* A study's folder, and the locks that keep two studies, or two sets of runs, from using it at once. */
#pragma once

#include "base/reporter.h"
#include "study/plan/plan.h"
#include "study/run/study_files.h"

/* It owns its pointers and its locks. */
typedef struct {
    char *name, *path; /* as the user gave it, and from the root */
    int lock, children_lock;
    bool is_new;   /* it held no plan before */
    bool was_made; /* it did not exist before */
} StudyFolder;

/* Refuses a path that is a file, or a folder with other things in it. */
bool folder_check_unused(const char *name, Error *error);

/* Makes and locks the folder, stores the plan, and waits for any runs of a killed study to stop. A NULL name makes a
 * new folder under runs/. `folder` starts zeroed. Release it after a failure too. */
bool folder_claim(StudyFolder *folder, const char *name, Plan *plan, Reporter *reporter, Error *error);
void folder_release(StudyFolder *folder);

bool folder_save_json(const StudyFolder *folder, const char *name, const cJSON *root, Error *error);

/* Removes what a new study wrote before its first run, so that a corrected study can use the same folder. */
void folder_undo(const StudyFolder *folder);
