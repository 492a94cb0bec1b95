/* Turns signals into requests that a run checks between steps. There is one RunControl. */
#pragma once

#include "trainer/loop/run.h"

/* Until signals_catch_stop, those signals end the process, but first remove its half-written files. */
void signals_clean_up_on_death(void);

/* SIGUSR1 asks for a save. Call this early, since by default that signal kills the process. */
RunControl *signals_catch_save(void);

/* SIGINT, SIGTERM and SIGHUP set `stop` to their number. A second SIGINT, over a second later, ends the process. */
RunControl *signals_catch_stop(void);
