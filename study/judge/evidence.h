/* All that a study has seen, read from its folder. Verdicts and reports come from this and the rule alone. */
#pragma once

#include "study/judge/run_record.h"

typedef enum { ARM_CONTROL, ARM_CANDIDATE, ARM_TWIN, ARMS } Arm;

extern const char *const arm_names[ARMS];

/* The arm whose settings, executable and data this one has. */
static inline Arm planned_arm(Arm arm)
{
    return arm == ARM_TWIN ? ARM_CONTROL : arm;
}

/* One seed's runs. */
typedef struct {
    uint64_t seed;
    RunRecord runs[ARMS];
} SeedRuns;

/* A round of timing is four short runs: control, candidate, candidate, control. */
enum { ROUND_BLOCKS = 4 };

static inline Arm arm_of_block(int block)
{
    return block == 1 || block == 2 ? ARM_CANDIDATE : ARM_CONTROL;
}

typedef struct {
    double tok_per_s;
    int64_t steps; /* that were timed */
    Origin origin;
} TimingBlock;

typedef struct {
    TimingBlock blocks[ROUND_BLOCKS];
} Round;

typedef struct {
    char name[512]; /* with no folder */
    Digest train_sha256, valid_sha256;
    int64_t train_tokens, valid_tokens;
    double bigram_loss;
} DataFacts;

cJSON *data_facts_to_json(const DataFacts *facts); /* the caller frees it */
bool data_facts_from_json(DataFacts *facts, const cJSON *object);
bool data_facts_match(const DataFacts *facts, const Digest *train, const Digest *valid);

/* The windows of the final losses. */
typedef struct {
    int64_t count, context;
} FinalWindows;

/* It owns its arrays and records. */
typedef struct {
    Arm arm_count; /* 2 with no twin */
    SeedRuns *trials;
    Round *rounds;
    size_t trial_count, round_count;
    DataFacts data[2]; /* the control's and the candidate's */
    FinalWindows final_windows;
    bool same_windows; /* the two arms' curves are taken on the same held-out windows */
    bool same_threads; /* the arms ask for the same threads, or leave them to the machine alike */
} Evidence;

const SeedRuns *evidence_first_diverged(const Evidence *evidence); /* the candidate's; NULL if it never did */

/* The distinct values that an arm's processes gave for one field, as a JSON array of text. The caller frees it. */
typedef enum { FROM_RUNS = 1, FROM_TIMING = 2, FROM_ALL = 3 } OriginSource;
cJSON *evidence_origins(const Evidence *evidence, Arm arm, OriginField field, OriginSource source);

void evidence_destroy(Evidence *evidence);
