/* Writing a run's metrics.jsonl, and the loss.svg that shows it. */
#pragma once

#include <stdio.h>

#include "trainer/run_folder/metrics.h"

typedef struct {
    Metrics metrics; /* what the file holds */
    char *path, *plot_path;
    FILE *stream;
    double plotted_at;
} RunLog;

/* Opens the log for appending, after dropping its torn lines and its events past `step`. */
bool run_log_open(RunLog *log, const char *folder, int64_t step, Error *error);
void run_log_close(RunLog *log); /* also takes a zeroed one, and one that failed to open */

/* Consumes the event, and flushes it. The plot follows within a few seconds, and at once after an `end` event. */
bool run_log_add(RunLog *log, cJSON *event, Error *error);

/* Call before saving a state, so that a power cut cannot leave the log behind it. */
bool run_log_sync(RunLog *log, Error *error);
