/* The sample that a run ends with. */
#pragma once

#include "trainer/loop/run.h"

/* Reports the start of what `hslm generate` would print. It uses the run's own engine, and changes nothing that is
 * saved or logged. There is none without a reporter, merges or a step of training, and a request to stop drops it. */
void run_show_sample(Run *run, const RunControl *control);
