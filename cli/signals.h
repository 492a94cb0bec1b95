/* Turns signals into requests that a run checks between steps. Both functions return the same RunControl. */
#pragma once

#include "trainer/loop/run.h"

/* SIGUSR1 asks for a save. Call this early, since by default that signal kills the process. */
RunControl *signals_catch_save(void);

/* SIGINT, SIGTERM and SIGHUP set `stop` to their number. A second SIGINT, over a second later, ends the process. */
RunControl *signals_catch_stop(void);
