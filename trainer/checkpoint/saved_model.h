/* A saved model, loaded into an engine to be evaluated, sampled or exported. */
#pragma once

#include "trainer/checkpoint/state.h"

typedef struct {
    StateFile file; /* file.state has the tokenizer, the step and the config as it was saved */
    Config config;  /* the engine's */
    Engine *engine;
} SavedModel;

/* `path` is a run folder or a state file of any format. The engine gets the saved config with the `cpu` back end, and
 * then the keys that are given in `changes`, which may be NULL. A given data.merges replaces the saved tokenizer. A
 * failure leaves nothing to close. */
bool saved_model_open(SavedModel *model, const char *path, const Config *changes, ModelParts parts, Error *error);
void saved_model_close(SavedModel *model); /* also takes a zeroed one */

/* The second half of saved_model_open, for a caller that has opened model->file itself and closes the model. */
bool saved_model_load(SavedModel *model, const Config *changes, ModelParts parts, Error *error);

/* Refuses a model that has no tokenizer, as a run on token files may not. */
bool saved_model_require_tokenizer(const SavedModel *model, Error *error);
