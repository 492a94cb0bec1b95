/* From figures to a verdict. */
#pragma once

#include "study/judge/figures.h"

typedef enum {
    RULE_LOSS_INCREASE,
    RULE_CURVE_GAP,
    RULE_SAME_BITS,
    RULE_SPEEDUP,
    RULE_TIME_TO_LOSS,
    RULE_RSS_RATIO,
    RULES,
} RuleKind;

typedef enum { UNIT_NATS, UNIT_RATIO, UNIT_SEEDS } Unit;

typedef struct {
    const char *name;    /* the key in a study file */
    const char *measure; /* what is held against the limit, in words */
    Unit unit;
    bool is_floor; /* the figure must lie above the limit, not below */
    bool needs_curves, needs_timing, needs_memory;
} RuleInfo;

extern const RuleInfo rule_infos[RULES];

/* same_bits is a limit of 0 on the seeds that differ. */
typedef struct {
    bool used[RULES];
    double limits[RULES];
} Rule;

/* From best to worst: the verdict is the worst outcome of any rule. */
typedef enum { OUTCOME_HOLDS, OUTCOME_INCONCLUSIVE, OUTCOME_FAILS } Outcome;

extern const char *const outcome_names[]; /* "holds", ... */
extern const char *const verdict_names[]; /* "ADOPT", ... */

typedef struct {
    RuleKind kind;
    Outcome outcome;
    Interval measured; /* low and high are NaN where there is no interval */
    double limit;
    double margin;    /* from the figure's worse end to the limit; negative when past it */
    char remark[512]; /* whole sentences, or empty where the numbers say it all */
} Judgement;

typedef struct {
    Outcome outcome;
    Judgement judgements[RULES];
    size_t count;
    size_t seeds_needed, rounds_needed; /* in all, to settle what is open; 0 where more would not help */
} Verdict;

Verdict judge(const Rule *rule, const Figures *figures);
