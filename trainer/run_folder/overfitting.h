/* Whether a run has gone past its best, as it does once it learns its training text by heart. */
#pragma once

#include "trainer/run_folder/metrics.h"

/* True when the last three held-out losses all lie over 1% above the best, and their mean training loss is below both
 * that best loss and the training loss at its step. */
bool metrics_show_overfitting(const Metrics *metrics);

/* True when the last held-out loss up to `step` lies over 1% above the best. */
bool metrics_clearly_past_best(const Metrics *metrics, int64_t step);

/* True when `eval`, which may be NULL, lies above the log's first held-out loss: by over 1% if that was a trained one.
 */
bool metrics_worse_than_start(const Metrics *metrics, const EvalEvent *eval);
