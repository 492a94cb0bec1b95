/* The part of a study file that makes its two arms. */
#pragma once

#include "study/plan/plan.h"

/* Later layers win: `base`, `set`, the command line, the arm's own keys, and the command line's for that arm. Paths in
 * the study are relative to `folder`. */
bool arms_read(ArmPlan arms[2], const cJSON *study, const char *folder, const PlanChanges *changes, Error *error);
