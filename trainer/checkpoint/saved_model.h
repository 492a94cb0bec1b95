/* A saved model, ready to evaluate, sample or export. */
#pragma once

#include "trainer/checkpoint/state.h"

typedef struct {
    StateFile file; /* file.state has the merges, the step and the config as it was saved */
    Config config;  /* the engine's */
    Engine *engine;
} SavedModel;

typedef enum { MODEL_WEIGHTS, MODEL_WITH_OPTIMIZER } ModelParts;

/* `path` is a run folder, or a state, weights or T27S file. The engine has the saved config, but on the `cpu` back end,
 * and then the keys that are given in `changes`, which may be NULL. A given data.merges replaces the saved merges. A
 * failure leaves nothing to close. */
bool saved_model_open(SavedModel *model, const char *path, const Config *changes, ModelParts parts, Error *error);
void saved_model_close(SavedModel *model);

bool saved_model_require_tokenizer(const SavedModel *model, Error *error); /* a run on token files may have had none */

/* An engine within the memory that is available. Without the optimizer it cannot train. */
Engine *engine_for(const Config *config, ModelParts parts, Error *error);
Engine *engine_on_ranks(const Config *config, const Ranks *ranks, Error *error); /* with the optimizer */
