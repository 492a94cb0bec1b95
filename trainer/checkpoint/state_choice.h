/* Which of its states a run's folder stands for. The last may be overfitted, or never have been trained. */
#pragma once

#include "base/reporter.h"
#include "trainer/checkpoint/state.h"

/* As state_open_with, for a model that is to be put to use. Of a run's folder it takes the best state where the last is
 * clearly worse, and says so. It refuses a run that meant to train and saved no trained state. With `take_last` it
 * takes the last state, and only warns. */
bool state_open_to_use(StateFile *file, const char *path, const Config *stated, bool take_last, Reporter *reporter,
                       Error *error);

/* If `last` was opened by naming its folder as `path`, warns when it is untrained or a clearly better state is there.
 */
void warn_of_better_state(const StateFile *last, const char *path, Reporter *reporter);
