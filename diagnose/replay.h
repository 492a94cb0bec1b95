/* The A/B/A check of `hslm replay`: a config (A) must repeat bit for bit at any thread count, and a changed config (B)
 * must give other bits. */
#pragma once

#include "trainer/loop/run.h"

enum { REPLAY_STEPS = 5, REPLAY_REPEATS = 3 };

typedef struct {
    RunRequest a;          /* has no `out`; the run that `resume` names is only read */
    const Config *changed; /* B's config, or NULL if there is no B */
    bool to_the_end;       /* run up to train.steps, rather than for REPLAY_STEPS steps */
    int repeats;           /* how many more times A is run */
    const char *out;       /* optional: a folder for each run's trace */
} ReplayRequest;

/* Returns "passed", a sentence as "summary", and a row for each run, in an object that the caller deletes. Returns NULL
 * if a run could not be completed. */
cJSON *replay(const ReplayRequest *request, Error *error);
