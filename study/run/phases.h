/* The steps of study_run. */
#pragma once

#include "study/run/child.h"
#include "study/run/study.h"

/* study_folder.c. Claiming locks the folder and stores the plan; NULL is a new folder under runs/. */
bool folder_check_unused(const char *folder, Error *error);
bool folder_claim(Study *study, const char *folder, Error *error);
bool folder_save_json(const Study *study, const char *name, cJSON *root, Error *error); /* takes `root` */
void folder_undo(const Study *study);                                                   /* a new one, before any run */
void folder_release(const Study *study);

/* study_data.c. Fills the token cache, and the evidence's data, which must be as before if it is known already. */
bool data_prepare(Study *study, bool known, Error *error);
bool data_save(const Study *study, Error *error);
bool data_load(Study *study, Error *error);

/* study_runs.c. The names are such as "control-1729"; a run's folder and its logs have them. */
typedef struct {
    char text[48];
} RunName;

RunName run_name(Arm arm, uint64_t seed);
char *study_log_stem(const Study *study, const char *name);
Launch study_launch(const Study *study, Arm arm, const char *stem);

/* Reads a run's folder into the evidence, and checks that the run is the one that the plan asks for. A control or a
 * twin that diverged is an error. */
bool run_collect(Study *study, SeedRuns *seed_runs, Arm arm, Error *error);
bool run_is_settled(const RunRecord *run); /* it diverged, or has its final loss */

/* An arm's run with another config, to its end, in a folder that is then removed. The caller destroys the record. */
bool run_in_scratch(const Study *study, Arm arm, const Config *config, const char *name, RunRecord *record,
                    Error *error);

/* study_queue.c. Trains and evaluates the runs that are not settled, `jobs` at a time. */
bool queue_run(Study *study, Error *error);

/* study_timing.c */
bool timing_load(Study *study, Error *error);
bool timing_is_due(const Study *study); /* once the runs are settled */
bool timing_run(Study *study, Error *error);

/* False, with an empty error, once the study has been asked to stop. */
bool may_go_on(const Study *study, Error *error);
