/* The A/B/A check: a config repeats bit for bit, at any thread count, and a change to it shows. */
#pragma once

#include "diagnose/fingerprints.h"
#include "trainer/loop/run.h"

enum { REPLAY_STEPS = 5, REPLAY_REPEATS = 3 };

typedef struct {
    RunRequest a;          /* with no `out`; `resume` is only read */
    const Config *changed; /* B's config in place of A's, or NULL for no B */
    bool to_the_end;       /* up to train.steps, in place of REPLAY_STEPS steps */
    int repeats;           /* of A, after the first */
    const char *out;       /* optional: a folder for each run's trace */
} ReplayRequest;

/* The result, which the caller deletes: "passed", a sentence as "summary", and a row for each run. NULL if the runs
 * could not be made. */
cJSON *replay(const ReplayRequest *request, Error *error);
