/* The numbers that rules are judged on. NaN stands for one that the evidence does not give. */
#pragma once

#include "study/judge/evidence.h"
#include "study/judge/statistics.h"

typedef struct {
    double size; /* in nats */
    int64_t step;
} CurveGap;

/* Where two runs have an evaluation of the same step. The caller frees the array. */
typedef struct {
    const EvalEvent *a, *b;
} EvalPair;
EvalPair *pair_evaluations(const RunRecord *a, const RunRecord *b, size_t *count);

CurveGap largest_curve_gap(const RunRecord *a, const RunRecord *b);
CurveGap trial_curve_gap(const Evidence *evidence, const SeedRuns *seed_runs, Arm arm); /* from the control */

/* The step, between two evaluations, at which the run's loss first falls to `loss`; infinity if it never does. */
double step_of_loss(const RunRecord *run, double loss);

/* The candidate's speed over the control's; NaN if the blocks ran on unlike machines. */
double round_speedup(const Evidence *evidence, const Round *round);

/* An arm against the control. */
typedef struct {
    Sample loss_increase;
    CurveGap curve_gap;
    size_t identical_count; /* of the trials that end on equal digests */
} Contrast;

typedef struct {
    Sample final_loss[ARMS];
    Contrast candidate, twin;
    Sample log_speedup; /* over rounds */
    Interval speedup;   /* with no round, the ratio of the long runs and no interval */
    double tok_per_s[ARMS], peak_rss_kb[ARMS], rss_ratio;
    Interval time_to_loss; /* of the worst trial, with the speed-up's uncertainty */
    const SeedRuns *diverged; /* the first whose candidate did, or NULL; it points into the evidence */
} Figures;

Figures figures_of(const Evidence *evidence);
