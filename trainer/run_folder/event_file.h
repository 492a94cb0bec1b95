/* Files of JSON Lines in which each line is an event: an object with a text "event" and a "step". A run's log and its
 * trace are both such files. A kill can tear the last line, so readers skip any line that is not a whole event. */
#pragma once

#include "base/json.h"

typedef void VisitEvent(void *context, const cJSON *event); /* the event lasts for the call */
typedef bool ScanEvents(const char *path, VisitEvent *visit, void *context, Error *error);

/* Passes each event to `visit`, in order. */
ScanEvents event_file_scan;

/* Rewrites the file, if there is one, with the events that `scan` gives up to `last_step`. */
bool event_file_cut_back(const char *path, ScanEvents *scan, int64_t last_step, Error *error);

VisitEvent event_write;                 /* to the FILE in `context`; the caller checks the stream */
int64_t event_step(const cJSON *event); /* -1 if it has none, or is NULL */
