/* The events of a run's metrics.jsonl, held in memory. docs/runs.md describes the events. */
#pragma once

#include "base/sha256.h"
#include "trainer/run_folder/event_file.h"

/* An `eval` event. A number that the event lacks is NaN, as train_loss is at step 0. */
typedef struct {
    int64_t step;
    double valid_last_loss, valid_full_loss, perplexity, bits_per_byte;
    double train_loss, lr, grad_norm;
    double zero_share, flipped_share;
    double tok_per_s, train_seconds, peak_rss_kb;
    Digest digest;
} EvalEvent;

typedef struct {
    EvalEvent *evals; /* by rising step */
    size_t eval_count;
    cJSON *start;       /* the newest `start` event, or NULL */
    cJSON *end;         /* the `end` event that follows it; NULL while the run goes on, and after a kill */
    cJSON *warnings;    /* the `warning` events that follow `start`, or NULL */
    bool step_0_counts; /* the run starts from trained weights, or is not meant to train */
} Metrics;

/* Skips torn lines, so a running or killed run can be read. A failure leaves nothing to destroy. */
bool metrics_read(Metrics *metrics, const char *folder, Error *error);
void metrics_destroy(Metrics *metrics); /* also takes a zeroed one */

void metrics_add(Metrics *metrics, const cJSON *event); /* the event stays the caller's */

const char *metrics_status(const Metrics *metrics); /* "done", "interrupted", "diverged", or else "unfinished" */

/* These are NULL when there is none. */
const EvalEvent *metrics_at(const Metrics *metrics, int64_t step);
const EvalEvent *metrics_up_to(const Metrics *metrics, int64_t step); /* the last at or before it */
const EvalEvent *metrics_last(const Metrics *metrics);
const EvalEvent *metrics_best(const Metrics *metrics); /* the first with the lowest valid_full_loss */

/* An untrained step 0 is never the best, however poor the later steps are. */
bool metrics_may_be_best(const Metrics *metrics, int64_t step);

cJSON *eval_event_to_json(const EvalEvent *eval); /* the caller deletes it */
