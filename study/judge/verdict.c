#include "study/judge/verdict.h"

#include <math.h>

#include "study/plan/plan.h"

/* FEW_SEEDS is the fewest that are ever advised. A curve gap within TWIN_FACTOR times the twin's may be chance. */
enum { FEW_SEEDS = 3, TWIN_FACTOR = 3 };

const char *const outcome_names[] = {"holds", "inconclusive", "fails"};
const char *const verdict_names[] = {"ADOPT", "INCONCLUSIVE", "REJECT"};

#define REMARK(judgement, ...) snprintf((judgement)->remark, sizeof(judgement)->remark, __VA_ARGS__)

static Interval exactly(double value)
{
    return (Interval){value, NAN, NAN};
}

static Interval measure(RuleKind kind, const Figures *figures)
{
    const Contrast *candidate = &figures->candidate;
    const Interval measures[RULES] = {
        [RULE_LOSS_INCREASE] = interval_of_mean(candidate->loss_increase),
        [RULE_CURVE_GAP] = exactly(candidate->curve_gap.size),
        [RULE_SAME_BITS] = exactly((double)(candidate->loss_increase.count - candidate->identical_count)),
        [RULE_SPEEDUP] = figures->speedup,
        [RULE_TIME_TO_LOSS] = figures->time_to_loss,
        [RULE_RSS_RATIO] = exactly(figures->rss_ratio),
    };
    return measures[kind];
}

/* A missing figure or interval is NaN, which fails both comparisons and so is inconclusive. */
static Judgement compare_with_limit(RuleKind kind, Interval measured, double limit)
{
    const RuleInfo *info = &rule_infos[kind];
    bool uncertain = kind == RULE_LOSS_INCREASE || info->needs_timing;
    double low = uncertain ? measured.low : measured.mean, high = uncertain ? measured.high : measured.mean;
    double worst = info->is_floor ? low - limit : limit - high, best = info->is_floor ? high - limit : limit - low;
    Outcome outcome = worst >= 0 ? OUTCOME_HOLDS : best < 0 ? OUTCOME_FAILS : OUTCOME_INCONCLUSIVE;
    return (Judgement){kind, outcome, measured, limit, worst};
}

/* Each advise_ function writes the remark, and returns the seeds or rounds that would settle the rule, or 0. */
static size_t advise_on_straddle(Judgement *judgement, Sample sample, double limit, const char *things)
{
    size_t needed = sample_size_needed(sample, limit, SAMPLE_SIZE_MAX);
    if (needed)
        REMARK(judgement,
               "The interval straddles the limit. About %zu %s in all would settle it. That takes a new study, with "
               "another --out.",
               needed, things);
    else
        REMARK(judgement, "The figure is so near the limit that %d %s would not settle it.", SAMPLE_SIZE_MAX, things);
    return needed;
}

/* One seed gives no deviation. The twin's distance from the control is a sample of the same noise, so it stands in. */
static size_t advise_on_seeds(Judgement *judgement, const Figures *figures)
{
    Sample increase = figures->candidate.loss_increase;
    if (increase.count > 1)
        return advise_on_straddle(judgement, increase, judgement->limit, "seeds");
    increase.deviation = fabs(figures->twin.loss_increase.mean);
    size_t needed = sample_size_needed(increase, judgement->limit, SAMPLE_SIZE_MAX);
    needed = needed > FEW_SEEDS ? needed : FEW_SEEDS;
    REMARK(judgement, "One seed gives no interval. Try %zu seeds.", needed);
    return needed;
}

/* `speedup` is the speed-up at which the rule would just hold. */
static size_t advise_on_rounds(Judgement *judgement, const Figures *figures, double speedup)
{
    if (figures->log_speedup.count > 1)
        return advise_on_straddle(judgement, figures->log_speedup, log(speedup), "timing rounds");
    REMARK(judgement, "Speed has no interval, which takes two timing rounds on like machines.");
    return 0;
}

static void weigh_against_twin(Judgement *judgement, double twin_gap)
{
    double gap = judgement->measured.mean;
    if (judgement->outcome != OUTCOME_FAILS || isnan(twin_gap))
        return;
    if (twin_gap <= judgement->limit) {
        REMARK(judgement, "The twin stays within the limit, at %.3g.", twin_gap);
    } else if (gap > TWIN_FACTOR * twin_gap) {
        REMARK(judgement, "The twin breaks the limit too, at %.3g, but this gap is %.1f times as large.", twin_gap,
               gap / twin_gap);
    } else {
        judgement->outcome = OUTCOME_INCONCLUSIVE;
        REMARK(judgement,
               "Even the control would fail this rule: its twin, whose initial weights differ by one part in 2²³, "
               "strays by %.3g. Chance alone makes gaps like the candidate's, and more seeds would not help; judge by "
               "max_loss_increase.",
               twin_gap);
    }
}

/* Adds the remark and the advice. A diverged candidate or the twin may also change the outcome. */
static void explain(Judgement *judgement, const Figures *figures, Verdict *verdict)
{
    bool open = judgement->outcome == OUTCOME_INCONCLUSIVE;
    const RuleInfo *info = &rule_infos[judgement->kind];
    if (figures->diverged && !info->needs_memory) {
        judgement->outcome = judgement->kind == RULE_SPEEDUP ? OUTCOME_INCONCLUSIVE : OUTCOME_FAILS;
        judgement->margin = NAN;
        REMARK(judgement, "The candidate diverged%s.", info->needs_timing ? ", so it was not timed" : "");
    } else if (judgement->kind == RULE_CURVE_GAP) {
        weigh_against_twin(judgement, figures->twin.curve_gap.size);
    } else if (judgement->kind == RULE_LOSS_INCREASE && open) {
        verdict->seeds_needed = advise_on_seeds(judgement, figures);
    } else if (judgement->kind == RULE_TIME_TO_LOSS && isinf(judgement->measured.mean)) {
        REMARK(judgement, "With at least one seed, the candidate never reaches the control's final loss.");
    } else if (info->needs_timing && open) {
        double threshold =
            info->is_floor ? judgement->limit : figures->speedup.mean * judgement->measured.mean / judgement->limit;
        size_t needed = advise_on_rounds(judgement, figures, threshold);
        verdict->rounds_needed = needed > verdict->rounds_needed ? needed : verdict->rounds_needed;
    }
}

Verdict judge(const Rule *rule, const Figures *figures)
{
    Verdict verdict = {figures->diverged ? OUTCOME_FAILS : OUTCOME_HOLDS};
    for (RuleKind kind = 0; kind < RULES; kind++) {
        if (!rule->used[kind])
            continue;
        Judgement *judgement = &verdict.judgements[verdict.count++];
        *judgement = compare_with_limit(kind, measure(kind, figures), rule->limits[kind]);
        explain(judgement, figures, &verdict);
        if (judgement->outcome > verdict.outcome)
            verdict.outcome = judgement->outcome;
    }
    return verdict;
}
