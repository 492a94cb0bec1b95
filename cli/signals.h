/* Signals, turned into requests that a run heeds between steps. */
#pragma once

#include "trainer/loop/run.h"

/* SIGUSR1 asks for a save. Call this early, since by default it kills. */
RunControl *signals_catch_save(void);

/* SIGINT, SIGTERM and SIGHUP set `stop` to their number. A second SIGINT, over a second later, ends the process. */
RunControl *signals_catch_stop(void);
