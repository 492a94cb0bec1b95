#include "study/judge/verdict.h"

#include <math.h>

#include "data/held_out/overlap.h"
#include "study/plan/plan.h"

/* FEW_SEEDS is the fewest that are ever advised. A curve gap within TWIN_FACTOR times the twin's may be chance. */
enum { FEW_SEEDS = 3, TWIN_FACTOR = 3 };
static const double NOISY_MACHINE = 1.1; /* the control's fastest block over its slowest */

const char *const outcome_names[] = {"holds", "inconclusive", "fails"};
const char *const verdict_names[] = {"ADOPT", "INCONCLUSIVE", "REJECT"};

/* Appends to the remark. */
#define REMARK(judgement, ...) \
    snprintf(strchr((judgement)->remark, '\0'), sizeof(judgement)->remark - strlen((judgement)->remark), __VA_ARGS__)

static Interval exactly(double value)
{
    return (Interval){value, NAN, NAN};
}

static Interval measure(RuleKind kind, const Figures *figures)
{
    const Contrast *candidate = &figures->candidate;
    const Interval measures[RULES] = {
        [RULE_LOSS_INCREASE] = interval_of_mean(candidate->loss_increase),
        [RULE_BITS_INCREASE] = interval_of_mean(candidate->bits_increase),
        [RULE_CURVE_GAP] = exactly(candidate->curve_gap.size),
        [RULE_SAME_BITS] = exactly((double)(candidate->loss_increase.count - candidate->identical_count)),
        [RULE_SPEEDUP] = figures->speedup,
        [RULE_TIME_TO_LOSS] = figures->time_to_loss,
        [RULE_RSS_RATIO] = figures->rss_ratio,
    };
    return measures[kind];
}

/* A missing figure or interval is NaN, which fails both comparisons and so is inconclusive. */
static Judgement compare_with_limit(RuleKind kind, Interval measured, double limit)
{
    const RuleInfo *info = &rule_infos[kind];
    bool uncertain = info->is_over_seeds || info->needs_timing || info->needs_memory;
    double low = uncertain ? measured.low : measured.mean, high = uncertain ? measured.high : measured.mean;
    double worst = info->is_floor ? low - limit : limit - high, best = info->is_floor ? high - limit : limit - low;
    Outcome outcome = worst >= 0 ? OUTCOME_HOLDS : best < 0 ? OUTCOME_FAILS : OUTCOME_INCONCLUSIVE;
    return (Judgement){kind, outcome, measured, limit, worst};
}

/* Returns the size needed if the mean and the deviation both move by `luck` standard errors, in our favour. */
static size_t needed_with_luck(Sample sample, double limit, double luck)
{
    double distance = fabs(limit - sample.mean) + luck * sample.deviation / sqrt((double)sample.count);
    sample.deviation *= 1 - luck / sqrt(2 * ((double)sample.count - 1));
    return distance > 0 ? sample_size_needed(sample, sample.mean + distance, SAMPLE_SIZE_MAX) : 0;
}

static Needed needed_to_settle(Sample sample, double limit)
{
    return (Needed){needed_with_luck(sample, limit, 0), needed_with_luck(sample, limit, 1),
                    needed_with_luck(sample, limit, -1)};
}

/* Each advise_ function writes the remark, and returns the seeds or rounds that would settle the rule. */
static Needed advise_on_straddle(Judgement *judgement, Sample sample, double limit, const char *things)
{
    Needed needed = needed_to_settle(sample, limit);
    if (!needed.likely) {
        REMARK(judgement, "The figure is so near the limit that %d %s would not settle it, unless it moves.",
               SAMPLE_SIZE_MAX, things);
        return needed;
    }
    REMARK(judgement,
           "The interval straddles the limit. About %zu %s in all would settle it, but that is a rough guess: it could "
           "well be %zu, or ",
           needed.likely, things, needed.fewest);
    REMARK(judgement, needed.most ? "%zu." : "over %zu.", needed.most ? needed.most : SAMPLE_SIZE_MAX);
    REMARK(judgement,
           " That takes a new study: give the command again with %s, another --out, and --reuse for this folder.",
           rule_infos[judgement->kind].is_over_seeds ? "a higher --set max_seeds=N" : "more timing.rounds in its file");
    return needed;
}

/* One seed gives no deviation. The twin's distance from the control is a sample of the same noise, so it stands in. */
static Needed advise_on_seeds(Judgement *judgement, const Figures *figures)
{
    bool in_bits = judgement->kind == RULE_BITS_INCREASE;
    Sample increase = in_bits ? figures->candidate.bits_increase : figures->candidate.loss_increase;
    if (increase.count > 1)
        return advise_on_straddle(judgement, increase, judgement->limit, "seeds");
    increase.deviation = fabs(in_bits ? figures->twin.bits_increase.mean : figures->twin.loss_increase.mean);
    size_t needed = sample_size_needed(increase, judgement->limit, SAMPLE_SIZE_MAX);
    needed = needed > FEW_SEEDS ? needed : FEW_SEEDS;
    REMARK(judgement, "One seed gives no interval. Try %zu seeds, or set max_seeds.", needed);
    return (Needed){needed, 2};
}

/* `speedup` is the speed-up at which the rule would just hold. */
static Needed advise_on_rounds(Judgement *judgement, const Figures *figures, double speedup)
{
    if (figures->log_speedup.count < 2) {
        REMARK(judgement, "Speed has no interval, which takes two timing rounds on like machines.");
        return (Needed){0};
    }
    if (figures->timing_noise > NOISY_MACHINE)
        REMARK(judgement,
               "The machine was noisy: the control's fastest block beat its slowest by %.0f%%. Delete timing.json to "
               "time again when it is quiet. ",
               100 * (figures->timing_noise - 1));
    return advise_on_straddle(judgement, figures->log_speedup, log(speedup), "timing rounds");
}

static void keep_larger(Needed *kept, Needed needed)
{
    if (needed.likely >= kept->likely)
        *kept = needed;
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

/* Adds the remark and the advice. A diverged candidate, a leak or the twin may also change the outcome. */
static void explain(Judgement *judgement, const Figures *figures, Verdict *verdict)
{
    bool open = judgement->outcome == OUTCOME_INCONCLUSIVE;
    const RuleInfo *info = &rule_infos[judgement->kind];
    if (figures->diverged && !info->needs_memory) {
        judgement->outcome = judgement->kind == RULE_SPEEDUP ? OUTCOME_INCONCLUSIVE : OUTCOME_FAILS;
        judgement->margin = NAN;
        REMARK(judgement, "The candidate diverged%s.", info->needs_timing ? ", so it was not timed" : "");
    } else if (info->is_on_loss && figures->overlap > TOLERATED_OVERLAP && judgement->outcome != OUTCOME_FAILS) {
        judgement->outcome = OUTCOME_INCONCLUSIVE;
        REMARK(judgement,
               "The runs trained on %.0f%% of the held-out text, so its loss rewards learning by heart. Hold out other "
               "text.",
               100 * figures->overlap);
    } else if (judgement->kind == RULE_RSS_RATIO && open) {
        REMARK(judgement, "The figure is nearer the limit than memory varies from run to run. Its range is that "
                          "variation, which more seeds do not narrow.");
    } else if (judgement->kind == RULE_CURVE_GAP) {
        weigh_against_twin(judgement, figures->twin.curve_gap.size);
    } else if (info->is_over_seeds && open) {
        verdict->wants_seeds = true;
        keep_larger(&verdict->seeds_needed, advise_on_seeds(judgement, figures));
    } else if (judgement->kind == RULE_TIME_TO_LOSS && isinf(judgement->measured.mean)) {
        REMARK(judgement, "With at least one seed, the candidate never reaches the control's final loss.");
    } else if (info->needs_timing && open) {
        double threshold =
            info->is_floor ? judgement->limit : figures->speedup.mean * judgement->measured.mean / judgement->limit;
        keep_larger(&verdict->rounds_needed, advise_on_rounds(judgement, figures, threshold));
    }
}

Verdict judge(const Rule *rule, const Figures *figures)
{
    Verdict verdict = {figures->diverged ? OUTCOME_FAILS : OUTCOME_HOLDS};
    bool is_rejected_untimed = figures->diverged;
    for (RuleKind kind = 0; kind < RULES; kind++) {
        if (!rule->used[kind])
            continue;
        Judgement *judgement = &verdict.judgements[verdict.count++];
        *judgement = compare_with_limit(kind, measure(kind, figures), rule->limits[kind]);
        explain(judgement, figures, &verdict);
        if (judgement->outcome > verdict.outcome)
            verdict.outcome = judgement->outcome;
        is_rejected_untimed |= judgement->outcome == OUTCOME_FAILS && !rule_infos[kind].needs_timing;
    }
    verdict.wants_seeds &= !is_rejected_untimed;
    return verdict;
}
