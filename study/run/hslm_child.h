/* An hslm command as a child process, perhaps of another build or on another machine: how it is given its config, how
 * it is made to save, and how its result comes back. */
#pragma once

#include <stdatomic.h>

#include "base/os/held_folder.h"
#include "study/run/child.h"
#include "trainer/config/config.h"

/* Its pointers are borrowed, and must outlive the child. */
typedef struct {
    const cJSON *launcher;    /* the first of the words to put before the command; NULL for a local child */
    const char *executable;   /* an absolute path */
    int threads;              /* 0: a local child gets its share of ours, and a launched one its own default */
    CoreShare cores;          /* for a local child */
    const HeldFolder *folder; /* the study's */
    const char *name;         /* its files in that folder are logs/NAME.log and so on */
    const char *run;          /* the name, in that folder, of the run that it works on */
} Launch;

/* The caller frees it with free(), once it has ended. */
typedef struct HslmChild HslmChild;

/* Returns the absolute path of `executable`, or with "" that of the running program. Refuses one that cannot be run.
 * The caller frees the path. */
char *hslm_executable(const char *executable, Error *error);

/* Starts or continues `hslm train`. The config is passed in logs/NAME.json. */
HslmChild *hslm_child_train(const Launch *launch, const Config *config, bool quiet, Error *error);

/* Starts `hslm eval`. `flags` must have it print JSON, and end with NULL. */
HslmChild *hslm_child_evaluate(const Launch *launch, const char *const *flags, Error *error);

/* Does not wait. It ends a child that has not yet found its run when the study's folder has moved. */
bool hslm_child_has_ended(HslmChild *child);

/* Returns whether the study's folder has moved since the child was given its path. How the child ended then says
 * nothing of its run, and the work that is left must be started again. */
bool hslm_child_has_stale_path(const HslmChild *child);

void hslm_child_ask_to_save(const HslmChild *child); /* does nothing unless it has begun to train */

/* Has the child save and end. This does not wait: call it until it returns true. */
bool hslm_child_wind_down(HslmChild *child);

/* Waits for a child whose work need not be saved. Terminates it once *stop is not 0. */
void hslm_child_wait(HslmChild *child, const atomic_int *stop);

bool hslm_child_succeeded(const HslmChild *child, Error *error); /* as child_succeeded */

/* Returns the object that an evaluation printed, which must have `key`. The caller frees it. */
cJSON *hslm_child_result(const HslmChild *child, const char *key, Error *error);
