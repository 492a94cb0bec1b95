/* A study file, read and checked: everything that is fixed before the first run. */
#pragma once

#include "base/sha256.h"
#include "study/plan/arms.h"
#include "study/plan/rule.h"

enum { PLAN_FORMAT = 1 };
enum { SAMPLE_SIZE_MAX = 1000 }; /* the most seeds, and the most timing rounds */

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
        double seconds; /* of one block; 0: chosen from the runs' length */
    } timing;
    cJSON *launcher; /* an array of words, perhaps empty */

    /* plan_store sets these. */
    Digest sha256;
    bool renames_data; /* the stored plan names its data otherwise, so the tokens must be shown to be the same */
} Plan;

/* Reads the study file at `path`, and refuses a rule that its arms could never be judged by. Destroy the plan after a
 * failure too. */
bool plan_read(Plan *plan, const char *path, const PlanChanges *changes, Error *error);
void plan_destroy(Plan *plan);

/* Returns the settings of one arm's run with one seed. */
ArmPlan plan_run(const Plan *plan, Arm arm, uint64_t seed);
