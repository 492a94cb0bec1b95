/* What each thread of team_run's region does. With this, a test can give a team other threads than OpenMP's. */
#pragma once

#include <stdatomic.h>

#include "base/os/team.h"

typedef struct {
    Work lead;
    atomic_int leading; /* 1 until `lead` returns */
} Region;

/* Member 0 runs region->lead, and the others help until it returns. */
void team_join(Team *team, Region *region, int member);
