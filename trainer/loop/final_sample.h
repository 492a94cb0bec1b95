/* The sample of text that a run ends with. */
#pragma once

#include "trainer/loop/run.h"

/* Reports the start of what `hslm generate` would print. It uses the run's own engine, and changes nothing that is
 * saved or logged. It does nothing without a reporter, a tokenizer or a step of training, and ends on a request to
 * stop. */
void run_show_sample(Run *run, const RunControl *control);
