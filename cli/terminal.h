/* Prints notes and warnings on standard error, and on a terminal also a progress bar with the time left. */
#pragma once

#include "base/reporter.h"
#include "cli/flags.h"

Reporter *terminal_reporter(const Arguments *arguments); /* there is one; with --quiet it shows only warnings */

/* Erases the progress bar; call it before other output. The next progress report draws it again. */
void terminal_clear(void);
