/* What a run warns of in its own schedule and losses. */
#pragma once

#include "trainer/loop/run.h"

void warn_of_schedule(Run *run);

/* A loss that has risen may fall again. So overfitting gets a note while the run goes on, and a warning only if it
 * still shows when the run stops. The first returns whether it gave the note. */
bool note_overfitting(Run *run);
void warn_of_losses(Run *run, bool is_done);

/* For a run that resumes: reports again the warnings on its origin, whose cause is no longer there to be seen. */
void repeat_lasting_warnings(Run *run);

/* For a run that has nothing left to do: reports again the warnings that it logged when it last trained. */
void repeat_logged_warnings(Run *run);
