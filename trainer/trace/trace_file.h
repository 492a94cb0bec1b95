/* Traces as JSON Lines. */
#pragma once

#include "trainer/trace/trace.h"

void trace_write_line(void *stream, const cJSON *line); /* a VisitLine for a FILE; unchecked */

bool begins_like_trace(const char *path);
bool is_trace_file(const char *path); /* by its first bytes, or its name */

/* Shows `visit` each whole line that has a name and a hash, in order. Refuses a later version. */
bool trace_file_scan(const char *path, VisitLine *visit, void *context, Error *error);

/* A line describes its op's main output, and holds the others. Gives the one after `output`, or NULL. */
const cJSON *trace_next_output(const cJSON *line, const cJSON *output);
