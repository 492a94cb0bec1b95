/* What `hslm train` and `hslm inspect` show of runs and states, as JSON objects that the caller deletes. */
#pragma once

#include "base/json.h"

/* From the log alone: status, step, the last and the best losses, speed, memory and digest. The run is shown as `name`.
 */
cJSON *summarize_run_result(const char *folder, const char *name, Error *error);

/* That, and the start event, the states and the config. */
cJSON *summarize_run(const char *folder, Error *error);

/* A state or T27S file, after checking it against its checksum. */
cJSON *summarize_state_file(const char *path, Error *error);
