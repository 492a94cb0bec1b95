/* Turns train.seconds or train.epochs into steps. */
#pragma once

#include "trainer/infer/evaluation.h"
#include "trainer/loop/batch.h"

/* What a run has ready before its first step. */
typedef struct {
    const Config *config;
    const Dataset *data;
    Engine *engine;
    Batch *batch;
    Evaluation *evaluation;
    double began; /* when the run was opened, by clock_seconds */
    Reporter *reporter;
} BudgetedRun;

/* Sets *steps to how many the budget allows, and at least 1. A time takes a trial of some steps, which leaves the
 * engine's tensors changed. */
bool budget_steps(const BudgetedRun *run, int64_t *steps, Error *error);
