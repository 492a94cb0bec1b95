/* A training run in memory: its state, its engine and its data. Opening one checks everything and writes nothing.
 * loop.h then trains it in its folder, and diagnose/ steps through one with no folder. */
#pragma once

#include "data/dataset.h"
#include "trainer/checkpoint/state.h"
#include "trainer/infer/evaluation.h"
#include "trainer/loop/run_store.h"
#include "trainer/trace/trace_steps.h"

typedef struct {
    const Config *config; /* from the file and the flags; a run that starts from a state takes only its given keys */
    bool has_config_file;
    const char *resume; /* a run folder or a state file, or NULL */
    const char *out;    /* NULL: the folder that `resume` names, or else a new one */
    Reporter *reporter;
    TraceSteps trace_steps;
    const Ranks *ranks;       /* NULL for one process. All ranks open, step and evaluate together */
    const StateFile *repeats; /* NULL, or a state of the run that is being run again, whose data is then used */
} RunRequest;

/* Requests from outside, as from a signal handler. A run acts on them between steps. */
typedef struct {
    atomic_int stop; /* not 0: save and return */
    atomic_int save; /* not 0: save and go on */
} RunControl;

typedef struct Run Run;

Run *run_open(const RunRequest *request, Error *error);           /* NULL on failure */
Run *run_open_in_memory(const RunRequest *request, Error *error); /* with no folder; `resume` is only read */
void run_close(Run *run);

/* Makes one update, with no logging or saving. If it diverges, the state and the weights stay as they were. */
bool run_step(Run *run, StepResult *result, Error *error);

/* Scores an engine of the run's shape on the held-out windows. The result lasts until the next call, and is NULL on
 * failure. `stop` may be NULL. */
const Evaluation *run_evaluate(Run *run, Engine *engine, const atomic_int *stop, Error *error);

/* A finished run has no steps left, and no engine. */
bool run_is_finished(const Run *run);
const RunRequest *run_request(const Run *run);
const State *run_state(const Run *run);
Engine *run_engine(const Run *run);
const Dataset *run_data(const Run *run);
RunStore *run_store(Run *run);
const cJSON *run_changes(const Run *run); /* as config_differences, from the state that it goes on from; or NULL */

/* The speed of the steps since the run was opened, or 0. The state's tok_per_s is that since the last
 * run_reset_speed_timer. */
double run_tok_per_s(const Run *run);
void run_reset_speed_timer(Run *run);
