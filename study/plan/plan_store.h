/* A study folder's study.json, which ties the folder to one plan. */
#pragma once

#include "study/plan/plan.h"

/* Returns a study file with every key filled in. Its "control" and "candidate" hold just the keys in which they differ.
 * The caller frees it. */
cJSON *plan_to_json(const Plan *plan);
cJSON *seed_to_json(uint64_t seed); /* spelled as in config.json */

/* Writes the plan and its hash to `path`. If a plan is there already, refuses unless it is the same one; only the
 * title, the launcher and the data's names may differ. Sets plan->sha256 and plan->renames_data either way. */
bool plan_store(Plan *plan, const char *path, Error *error);

/* A plan that release 0.1.0 stored may hold a URL's password or query. Concealing them gives the plan a new hash, since
 * the old one would confirm a guess at the password. Call these after plan_store, which checks the old hash. */
bool stored_plan_has_secrets(const char *path);
bool stored_plan_conceal_urls(Plan *plan, const char *path, Error *error);
