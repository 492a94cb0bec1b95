/* A run's hold on its folder, and its writes there. They are ordered so that the process may die between any two. */
#pragma once

#include "base/os/held_folder.h"
#include "base/reporter.h"
#include "trainer/checkpoint/state.h"
#include "trainer/run_folder/run_log.h"

/* Of several ranks, only rank 0 locks and writes. */
typedef struct {
    char *folder;    /* its name, for messages; NULL until run_store_start has made a default one */
    HeldFolder held; /* from the lock on, every read and write goes through held.path */
    Reporter *reporter;
    bool holds_run; /* the folder had a state when it was found */
    int lock;
    RunLog log;
    int64_t saved_step;
    double saved_at;
} RunStore;

RunStore run_store_create(const char *folder, Reporter *reporter); /* `folder` may be NULL, or not exist */
void run_store_destroy(RunStore *store);

/* Returns `folder`, after updating it if the folder has been renamed. */
const char *run_store_name(RunStore *store);

/* Sets holds_run. With `lock`, it also locks a folder that holds a run, before anything there is read. */
bool run_store_find_run(RunStore *store, bool lock, Error *error);

/* Whether the folder's run, whose state is at `step`, has reached `steps` and logged its end. */
bool run_store_has_finished(const RunStore *store, int64_t step, int64_t steps);

/* Refuses a folder where a new run of this config would overwrite something. */
bool run_store_check_unused(const RunStore *store, const Config *config, Error *error);

/* Makes and locks a new run's folder and saves its first state; then writes config.json and opens the log. */
bool run_store_start(RunStore *store, const State *state, Engine *engine, Error *error);

/* These save the newest and the best state. The caller has checked that the tensors are finite. */
bool run_store_save(RunStore *store, const State *state, Engine *engine, Error *error);
bool run_store_save_best(const RunStore *store, const State *state, Engine *engine, Error *error);
