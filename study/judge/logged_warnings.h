/* Gathers the warnings that runs logged, so that one which many runs share is said once. */
#pragma once

#include "base/reporter.h"
#include "study/judge/evidence.h"

/* Reports each code once, with the runs that have it and the first one's message, without folders. It skips the codes
 * that the reporter has been given already, since those say the same of the study as a whole. */
void warn_of_runs(const Evidence *evidence, Reporter *reporter);

/* Returns the first message with this code in an array of {"code", "message"}, or NULL. */
const char *message_with_code(const cJSON *warnings, const char *code);

/* Returns a message with each absolute path and URL cut to its last name. The caller frees it. */
char *without_folders(const char *message);
