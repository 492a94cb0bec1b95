/* What a run says as it goes: each event goes to the log, and in a few words to the reporter. */
#pragma once

#include "trainer/loop/run.h"

bool run_announce_start(Run *run, Error *error);
bool run_announce_eval(Run *run, Error *error); /* of run->evaluation */
bool run_announce_end(Run *run, RunOutcome outcome, Error *error);
