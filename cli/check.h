/* The exit status of the commands that take --check. */
#pragma once

#include "cli/command.h"
#include "study/judge/verdict.h"

static inline int checked_status(const Arguments *arguments, Outcome outcome)
{
    if (!flag_given(arguments, "--check") || outcome == OUTCOME_HOLDS)
        return 0;
    return outcome == OUTCOME_FAILS ? EXIT_REJECT : EXIT_INCONCLUSIVE;
}
