/* Whether a run has begun to learn its training text by heart. */
#pragma once

#include "trainer/run_folder/metrics.h"

/* True when the last three held-out losses all lie over 1% above the best, and their mean training loss is below both
 * that best loss and the training loss at its step. */
bool metrics_show_overfitting(const Metrics *metrics);
