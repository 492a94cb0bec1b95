/* How a run writes to its folder. The order of the writes lets a process die between any two of them. */
#pragma once

#include "trainer/loop/run.h"

/* Refuses a folder where starting this config would overwrite something. */
bool run_store_check_unused(const char *folder, const Config *config, Error *error);

/* Makes and locks a new run's folder and saves its first state; then writes config.json and opens the log. */
bool run_store_open(Run *run, Error *error);

/* The caller has checked that the tensors are finite. */
bool run_store_save(Run *run, Error *error);
bool run_store_save_best(Run *run, Error *error);

/* After a kill the best state can be later than the last, and the log is cut back to the last. This scores such a
 * state again. Infinity if there is none, or if it cannot be scored. */
double run_store_unlogged_best_loss(Run *run, const atomic_int *stop);
