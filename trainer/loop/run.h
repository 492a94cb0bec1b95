/* A training run. run_open checks everything and writes nothing; run_train then does the work. */
#pragma once

#include "data/dataset.h"
#include "trainer/checkpoint/state.h"
#include "trainer/infer/evaluation.h"
#include "trainer/run_folder/run_log.h"
#include "trainer/trace/trace_steps.h"

typedef struct {
    const Config *config; /* from the file and the flags; a run that starts from a state takes only its given keys */
    bool has_config_file;
    const char *resume; /* a run folder or a state file, or NULL */
    const char *out;    /* NULL: the folder that `resume` names, or else a new one */
    Reporter *reporter;
    TraceSteps trace_steps;
    const Ranks *ranks; /* NULL for one process. Ranks call run_open, run_train and run_step together */
} RunRequest;

/* Set from outside, as by a signal handler, and heeded between steps. */
typedef struct {
    atomic_int stop; /* not 0: save and return */
    atomic_int save; /* not 0: save and go on */
} RunControl;

typedef enum { RUN_DONE, RUN_INTERRUPTED, RUN_DIVERGED, RUN_FAILED } RunOutcome;

/* Steps and their wall time, from sampling to requantizing. */
typedef struct {
    int64_t steps;
    double seconds;
} Pace;

typedef struct {
    char *folder; /* NULL until run_train has made a default one */
    int lock;
    const Ranks *ranks; /* only rank 0 locks, writes and logs */
    Reporter *reporter;
    bool is_new;      /* the folder holds no state yet */
    bool is_finished; /* nothing is left to do, and neither the engine nor the data is open */
    cJSON *changes;   /* the keys that differ from the state that it goes on from, or NULL */

    State state;
    Engine *engine;
    Dataset data;
    Token *windows; /* batch × (context + 1) */
    Evaluation evaluation;

    RunLog log;
    TraceSteps trace_steps;
    Pace since_start, since_eval;
    int64_t saved_step;
    double saved_at;
    bool overfitting_noted;
} Run;

Run *run_open(const RunRequest *request, Error *error);

/* A run for run_step alone, with no folder. A run that `resume` names is only read. */
Run *run_open_apart(const RunRequest *request, Error *error);

void run_close(Run *run);
const State *run_state(const Run *run);
Engine *run_engine(const Run *run);

/* Sets the error for RUN_DIVERGED and RUN_FAILED. Only rank 0 learns the outcome; the others get RUN_DONE. */
RunOutcome run_train(Run *run, RunControl *control, Error *error);

/* One update, with no logging or saving. On `result->diverged` the state and the weights are as before. */
bool run_step(Run *run, StepResult *result, Error *error);

double run_tok_per_s(const Run *run, Pace pace); /* 0 when there were no steps */
