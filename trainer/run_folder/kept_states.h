/* The earlier states that a run's folder keeps, as state-STEP.safetensors. The caller frees returned strings. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "trainer/run_folder/run_files.h"

/* Returns the paths of all its states, as an array that the caller deletes: the newest first, and the best last. */
cJSON *run_folder_state_paths(const char *folder);

/* The path at which the state of `step` is kept, if it is. */
char *run_folder_kept_state(const char *folder, int64_t step);

/* RUN_STATE, or if that is gone the newest earlier state, or NULL. */
char *run_folder_newest_state(const char *folder);

/* If `damaged_path` is a run's state and an earlier or a best one is kept, appends how to go on from that. */
void run_folder_suggest_earlier_state(const char *damaged_path, Error *error);
void run_folder_suggest_best_state(const char *folder, Error *error); /* if it has one */

/* Keeps RUN_STATE, which holds `step`, as an earlier state. Call it before RUN_STATE is replaced. */
bool run_folder_keep_state(const char *folder, int64_t step, Error *error);

/* Deletes all but the newest `keep` of the states before `newest_step`. */
void run_folder_prune_states(const char *folder, int64_t newest_step, int keep);
