/* What a run says as it goes. Each event goes to the log, and in a few words to the reporter. */
#pragma once

#include "trainer/loop/run.h"

bool announce_start(Run *run, Error *error);
bool announce_eval(Run *run, const Evaluation *evaluation, Error *error);
bool announce_end(Run *run, const char *status, Error *error);
bool announce_overfitting(Run *run); /* says so if the log shows it, and returns whether it did */
