#include "study/plan/rule.h"

const RuleInfo rule_infos[RULES] = {
    [RULE_LOSS_INCREASE] = {"max_loss_increase", "Final loss increase", UNIT_NATS},
    [RULE_CURVE_GAP] = {"max_curve_gap", "Largest curve gap", UNIT_NATS, .needs_curves = true},
    [RULE_SAME_BITS] = {"same_bits", "Seeds whose bits differ", UNIT_SEEDS},
    [RULE_SPEEDUP] = {"min_speedup", "Speed-up", UNIT_RATIO, .is_floor = true, .needs_timing = true},
    [RULE_TIME_TO_LOSS] = {"max_time_to_loss_ratio", "Time to equal loss", UNIT_RATIO, .needs_curves = true,
                           .needs_timing = true},
    [RULE_RSS_RATIO] = {"max_rss_ratio", "Peak memory", UNIT_RATIO, .needs_memory = true},
};
