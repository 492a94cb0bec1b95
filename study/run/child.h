/* An hslm command in a process of its own, perhaps of another build or on another machine: starting it, having it save
 * or stop, and learning how it ended. */
#pragma once

#include <stdatomic.h>

#include "trainer/config/config.h"

/* One of `parts` equal parts of this process's cores, counted from 0. */
typedef struct {
    int part, parts;
} CoreShare;

#define ALL_CORES ((CoreShare){0, 1})

typedef struct {
    const cJSON *launcher;  /* the first of the words to put before the command; NULL for a local child */
    const char *executable; /* an absolute path */
    int threads;            /* 0: a local child gets its share of ours, and a launched one its own default */
    CoreShare cores;        /* for a local child */
    ConfigText stem;        /* standard error is appended to STEM.log, and standard output replaces STEM.out */
} Launch;

/* The caller frees it with free(), once it has ended. */
typedef struct Child Child;

/* Returns the absolute path of `executable`, or with "" that of the running program. Refuses one that cannot be run.
 * The caller frees the path. */
char *child_executable(const char *executable, Error *error);

/* Starts or continues `hslm train` in `folder`. The config is passed in STEM.json. That leaves out the defaults, so
 * that an older build is not given keys that it lacks. */
Child *child_start_training(const Launch *launch, const Config *config, const char *folder, bool quiet, Error *error);

/* Starts a command that prints one JSON object. `words` are the command's name and flags, and end with NULL. */
Child *child_start_for_result(const Launch *launch, const char *const *words, Error *error);

bool child_has_ended(Child *child);         /* does not wait */
void child_ask_to_save(const Child *child); /* does nothing unless it has begun to train */

/* Has the child save and end. This does not wait: call it until it returns true. */
bool child_wind_down(Child *child);

/* Waits for a child whose work need not be saved. Terminates it once *stop is not 0. */
void child_wait(Child *child, const atomic_int *stop);

/* Returns whether a child that has ended exited with 0. If not, the error says how it ended and quotes its log, and is
 * a refusal if the child's was. */
bool child_succeeded(const Child *child, Error *error);

/* Returns the object that a child from child_start_for_result printed, which must have `key`. The caller frees it. */
cJSON *child_read_result(const Child *child, const char *key, Error *error);

/* Sleeps between two polls: from 1 ms at first, up to 0.1 s once the wait has been long. */
void child_pause(double seconds_so_far);
