/* Prints notes on standard error, and on a terminal also a progress bar with the time left. */
#pragma once

#include "base/reporter.h"
#include "cli/flags.h"

Reporter *terminal_reporter(const Arguments *arguments); /* NULL with --quiet */

/* Erases the progress bar; call it before other output. The next progress report draws it again. */
void terminal_clear(void);
