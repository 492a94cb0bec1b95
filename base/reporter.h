/* How work below cli/ tells the user what it is doing. A NULL reporter is silent. */
#pragma once

#include "base/error.h"

typedef struct Reporter Reporter;
struct Reporter {
    void (*note)(Reporter *self, const char *line);
    /* `total` is 0 while it is unknown, and `done == total` ends the task. Calls may be frequent. */
    void (*progress)(Reporter *self, const char *task, double done, double total);
};

PRINTF_LIKE(2) void report_note(Reporter *reporter, const char *format, ...);
void report_progress(Reporter *reporter, const char *task, double done, double total);
