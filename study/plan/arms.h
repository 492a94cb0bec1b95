/* A study's arms, and reading their settings from a study file and the command line. */
#pragma once

#include "trainer/config/config.h"

/* The twin is the control with its initial weights nudged. It shows how far runs drift apart by chance alone. */
typedef enum { ARM_CONTROL, ARM_CANDIDATE, ARM_TWIN, ARMS } Arm;

extern const char *const arm_names[ARMS];

/* Returns the arm whose settings, executable and data `arm` uses. */
static inline Arm planned_arm(Arm arm)
{
    return arm == ARM_TWIN ? ARM_CONTROL : arm;
}

typedef struct {
    Config config;
    Config as_written;     /* before "auto" and percentages became numbers */
    int threads;           /* 0: the default */
    ConfigText executable; /* an absolute path, or "" for the running program */
} ArmPlan;

/* What the command line adds to a study file. */
typedef struct {
    const char *data;               /* or NULL */
    const char *const *assignments; /* "KEY=VALUE", or "control.KEY=VALUE" for one arm */
    size_t assignment_count;
} PlanChanges;

/* Reads the control's and the candidate's settings. Later layers win: `base`, `set`, the command line, the arm's own
 * keys, and the command line's keys for that arm. Paths in the study are relative to `folder`. */
bool arms_read(ArmPlan arms[2], const cJSON *study, const char *folder, const PlanChanges *changes, Error *error);

/* Gives an arm of a study that has begun what its "auto" keys came to then. */
void arm_keep_length(ArmPlan *arm, const Config *stored);

/* Copies the keys that say where the tokens come from. They may change during a study, as when the data moves or a
 * URL's query is renewed, as long as the tokens do not. */
void config_take_data_names(Config *to, const Config *from);

/* Returns whether two configs' evaluations score the same positions of a held-out text. */
bool configs_share_windows(const Config *a, const Config *b);
