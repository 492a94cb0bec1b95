/* Writes and reads trace files, which are JSON Lines with one op to a line. */
#pragma once

#include "trainer/trace/trace.h"

bool begins_like_trace(const char *path); /* judges by the first bytes */
bool is_trace_file(const char *path);     /* the same, but also true for any file named trace.jsonl */

/* Calls `visit` for each whole line that has a name and a hash, in order. Refuses a file of a later version. */
bool trace_file_scan(const char *path, VisitEvent *visit, void *context, Error *error);

/* Iterates over an op's outputs. The first is the line itself, and the rest are in its "also" array. Returns the one
 * after `output`, or NULL. */
const cJSON *trace_next_output(const cJSON *line, const cJSON *output);
