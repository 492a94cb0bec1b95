/* A run folder's metrics.jsonl, read back. docs/runs.md describes the events. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"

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
    cJSON *start; /* the newest `start` event, or NULL */
    cJSON *end;   /* the `end` event that follows it; NULL while the run goes on, and after a kill */
} Metrics;

/* Skips torn lines, so a running or killed run can be read. A failure leaves nothing to destroy. */
bool metrics_read(Metrics *metrics, const char *folder, Error *error);
void metrics_destroy(Metrics *metrics); /* also takes a zeroed one */

void metrics_add(Metrics *metrics, const cJSON *event); /* the event stays the caller's */

/* Shows each whole event of a log to `visit`, in order. Each has a text "event" and a step. */
bool metrics_scan(const char *path, void (*visit)(void *context, const cJSON *event), void *context, Error *error);
int64_t event_step(const cJSON *event); /* -1 if it has none, or is NULL */

const char *metrics_status(const Metrics *metrics); /* "done", "interrupted", "diverged", or else "unfinished" */

/* These are NULL when there is none. */
const EvalEvent *metrics_at(const Metrics *metrics, int64_t step);
const EvalEvent *metrics_last(const Metrics *metrics);
const EvalEvent *metrics_best(const Metrics *metrics); /* the first with the lowest valid_full_loss */

/* The last three held-out losses all lie over 1% above the best, while the training loss has fallen below both its own
 * value at that time and the best held-out loss. */
bool metrics_show_overfitting(const Metrics *metrics);

cJSON *eval_event_to_json(const EvalEvent *eval); /* the caller deletes it */
