/* A State as the strings of a safetensors file's __metadata__. Messages name no file, so prepend that. */
#pragma once

#include "trainer/checkpoint/state.h"

enum { STATE_FORMAT_VERSION = 1, WEIGHTS_FORMAT_VERSION = 1 };

cJSON *state_to_metadata(const State *state);

/* For a file of weights only: what running the model needs, and no path. */
cJSON *weights_to_metadata(const State *state);
cJSON *weights_config_to_json(const Config *config);

bool state_metadata_check_format(const cJSON *metadata, bool *weights_only, Error *error);
bool state_from_metadata(State *state, const cJSON *metadata, bool weights_only, Error *error);
