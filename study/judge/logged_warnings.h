/* Gathers the warnings that runs logged, so that one which many runs share is said once. */
#pragma once

#include "base/reporter.h"
#include "study/judge/evidence.h"

/* Reports each warning with the runs that have it, and with no folders in its paths. It skips those whose code the
 * reporter has been given already, since that says the same of the study as a whole. */
void warn_of_runs(const Evidence *evidence, Reporter *reporter);

/* Returns whether some run logged this {"code", "message"}, apart from folders and figures. */
bool runs_have_warning(const Evidence *evidence, const cJSON *warning);

/* Returns a message with each absolute path and URL cut to its last name. The caller frees it. */
char *without_folders(const char *message);
