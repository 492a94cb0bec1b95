/* An hslm command in a process of its own, perhaps of another build or on another machine. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "study/run/file_stamp.h"
#include "trainer/config/config.h"

typedef struct {
    const cJSON *launcher;  /* words to put before the command, or NULL */
    const char *executable; /* an absolute path */
    int threads;            /* 0: a local child's share of ours, or the default of one that is launched */
    int part, parts;        /* which of how many parts of our cores a local child gets; 0 parts: all of them */
    const char *stem;       /* standard error is added to STEM.log, and standard output replaces STEM.out */
} Launch;

typedef struct {
    pid_t id; /* 0 once it has ended */
    int status;
    bool is_launched, is_terminated;
    char stem[CONFIG_TEXT_SIZE];
    char folder[CONFIG_TEXT_SIZE]; /* where it trains, or "" */
    FileStamp metrics_at_start;
    struct {
        double began_at, asked_at;
        FileStamp state_before;
    } saving; /* as it winds down */
} Child;

/* The program that `executable` names, or with "" the running one, if it can be run. The caller frees the path. */
char *child_executable(const char *executable, Error *error);

/* `words` are the command and its flags, and end with NULL. */
bool child_start(Child *child, const Launch *launch, const char *const *words, Error *error);

/* Starts or continues `hslm train` in `folder`, with any further flags. The config goes by way of STEM.json, and leaves
 * out the defaults, so that an older build is not shown keys that it lacks. */
bool child_start_training(Child *child, const Launch *launch, const Config *config, const char *folder,
                          const char *const *flags, Error *error);

bool child_has_ended(Child *child);         /* does not wait */
void child_ask_to_save(const Child *child); /* does nothing unless it is training by now */

/* Has it save and end. This does not wait: call it until it returns true. */
bool child_wind_down(Child *child);

/* Waits for the end of a child whose work need not be kept, and ends it once *stop is not 0. */
void child_wait(Child *child, const atomic_int *stop);

/* Of a child that has ended. Unless it exited with 0, the error says how it ended and quotes its log; a child's refusal
 * is a refusal. */
bool child_succeeded(const Child *child, Error *error);

/* The JSON object with `key` that it printed, among a launcher's own lines and labels. The caller frees it. */
cJSON *child_result(const Child *child, const char *key, Error *error);

/* A sleep between looks at children, which grows with the time that they have taken. */
void child_pause(double seconds_so_far);
