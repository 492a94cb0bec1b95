/* What `hslm inspect` shows of a trace: its ops by kind and type, and those that look wrong. */
#pragma once

#include "base/json.h"

cJSON *summarize_trace(const char *path, Error *error); /* the caller deletes it */
