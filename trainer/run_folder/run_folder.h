/* Making and locking a run's folder. The caller frees returned strings. */
#pragma once

#include "base/error.h"
#include "base/reporter.h"
#include "trainer/run_folder/run_files.h"

#define DEFAULT_RUNS "runs"

bool run_folder_has(const char *folder, const char *name);

char *run_folder_create_default(Error *error); /* a new folder in DEFAULT_RUNS, named after the time */

/* Takes the folder's lock, which lasts until *lock is closed or the process ends. *lock is -1 after a refusal, and in a
 * folder that this process cannot write to. */
bool run_folder_lock(const char *folder, int *lock, Reporter *reporter, Error *error);

/* Refuses, as a command's output, the name of a file that a run in that folder has or may yet write. */
bool run_folder_check_not_own(const char *flag, const char *path, Error *error);

/* Removes what a killed process left half-written. The caller holds the lock. */
void run_folder_remove_partials(const char *folder);
