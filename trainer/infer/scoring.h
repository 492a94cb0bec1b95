/* A saved model's loss on a text, for `hslm eval`. */
#pragma once

#include "base/reporter.h"
#include "trainer/checkpoint/saved_model.h"
#include "trainer/infer/evaluation.h"

typedef struct {
    const char *path;      /* a run folder, or a state file of any format */
    const Config *changes; /* its given keys replace the run's; a given data.train is the text to score, all of it */
    bool whole;            /* windows that cover the text, in place of eval.windows */
    Reporter *reporter;
    Observer *observer; /* optional: sees each op, starting with those that quantize the weights */
} ScoringRequest;

typedef struct {
    SavedModel model;
    TokenFile tokens;
    Evaluation evaluation; /* with each position's loss */
} Scoring;

/* Close the scoring after a failure too. */
bool scoring_run(Scoring *scoring, const ScoringRequest *request, Error *error);
void scoring_close(Scoring *scoring);

cJSON *scoring_json(const Scoring *scoring, Error *error); /* the caller deletes it */

/* How many windows it takes to cover a text, or `limit` tokens if that is less. It is at least 1. */
uint64_t windows_to_cover(uint64_t tokens, int context, uint64_t limit);
