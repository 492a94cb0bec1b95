/* What a run warns of in its own schedule and losses. */
#pragma once

#include "trainer/loop/run.h"

void warn_of_schedule(const Config *config, Reporter *reporter);
bool warn_of_overfitting(Run *run); /* returns whether the log shows it */
void warn_if_worse_than_start(Run *run);

/* For a run that has nothing left to do: reports again the warnings that it logged when it last trained. */
void repeat_logged_warnings(Run *run);
