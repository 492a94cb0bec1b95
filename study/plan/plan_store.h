/* A study folder's study.json, which ties the folder to one plan. */
#pragma once

#include "study/plan/plan.h"

/* Returns a study file with every key filled in. Its "control" and "candidate" hold just the keys in which they differ.
 * The caller frees it. */
cJSON *plan_to_json(const Plan *plan);
cJSON *seed_to_json(uint64_t seed); /* spelled as in config.json */

/* Writes the plan and its hash to `path`. If a plan is there already, refuses unless it is the same one; only the title
 * and the launcher may differ. Sets plan->sha256 either way. */
bool plan_store(Plan *plan, const char *path, Error *error);
