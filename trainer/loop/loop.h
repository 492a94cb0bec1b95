/* The training loop: evaluate, save, step. On several ranks, rank 0 alone decides when to evaluate, save and stop, and
 * tells the others when there is work to share. */
#pragma once

#include "trainer/loop/run.h"

typedef enum { RUN_DONE, RUN_INTERRUPTED, RUN_DIVERGED, RUN_FAILED } RunOutcome;

/* Trains in the run's folder until its last step or a request to stop. It sets the error for RUN_DIVERGED and
 * RUN_FAILED. Only rank 0 learns the outcome; the others get RUN_DONE. */
RunOutcome run_train(Run *run, RunControl *control, Error *error);
