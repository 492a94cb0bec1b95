/* A study file, resolved: all that is fixed before the first run. */
#pragma once

#include "study/judge/rules.h"
#include "trainer/config/config.h"

enum { PLAN_FORMAT = 1 };

typedef struct {
    Config config;
    int threads;           /* 0: the default */
    ConfigText executable; /* an absolute path, or "" for the running program */
} ArmPlan;

/* It owns its pointers. */
typedef struct {
    char *title;
    ArmPlan arms[2]; /* the control and the candidate */
    uint64_t *seeds;
    size_t seed_count;
    bool twin;
    Rule rule;
    struct {
        int rounds;
        double seconds; /* of a block; 0 suits it to the runs' length */
    } timing;
    cJSON *launcher; /* an array of words, perhaps empty */
    Digest sha256;   /* set by plan_store */
} Plan;

/* What the command line adds to a study file. */
typedef struct {
    const char *data;               /* or NULL */
    const char *const *assignments; /* "KEY=VALUE", or "control.KEY=VALUE" for one arm */
    size_t assignment_count;
} PlanChanges;

/* Destroy the plan after a failure too. */
bool plan_read(Plan *plan, const char *path, const PlanChanges *changes, Error *error);
void plan_destroy(Plan *plan);

static inline Arm plan_arm_count(const Plan *plan)
{
    return plan->twin ? ARMS : ARM_TWIN;
}

/* The twin's is the control's, with a nudge. */
ArmPlan plan_run(const Plan *plan, Arm arm, uint64_t seed);

/* A study file with every key filled in, whose arms both hold just the keys in which they differ. The caller frees it.
 */
cJSON *plan_to_json(const Plan *plan);
cJSON *seed_to_json(uint64_t seed); /* as config.json has it */

/* Writes the plan and its hash to `path`, or if a plan is there, refuses unless that is this one. The title and the
 * launcher may change. */
bool plan_store(Plan *plan, const char *path, Error *error);
