/* A State as the strings of a safetensors file's __metadata__. Messages name no file, so prepend that. */
#pragma once

#include "trainer/checkpoint/state.h"

enum { STATE_FORMAT_VERSION = 1, WEIGHTS_FORMAT_VERSION = 1 };

/* `digest` is that of the parameters as they are being written. */
cJSON *state_to_metadata(const State *state, Digest digest);

/* For a file of weights only: what running the model needs, and no path. */
cJSON *weights_to_metadata(const State *state, Digest digest);
cJSON *weights_config_to_json(const Config *config);

/* Refuses another program's metadata, or a later version's, and tells which of our two kinds it is. */
bool state_metadata_check_format(const cJSON *metadata, bool *weights_only, Error *error);
bool state_from_metadata(State *state, const cJSON *metadata, bool weights_only, Error *error);
