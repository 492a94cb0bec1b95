/* What `hslm inspect` shows of a trace: its ops grouped by kind and type, the first non-finite output, and the outputs
 * that seem to have passed through a narrower type. */
#pragma once

#include "base/json.h"

/* Returns the summary, which the caller deletes, or NULL if the file is not a readable trace. */
cJSON *summarize_trace(const char *path, Error *error);
