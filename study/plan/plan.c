#include "study/plan/plan.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/suggestion.h"

enum { DEFAULT_ROUNDS = 6, BLOCK_SECONDS_MAX = 3600 };

/* Refuses anything but an object whose keys are all among `names`. `what` names it in the message. */
static bool check_keys(const cJSON *object, const char *what, const char *const *names, size_t count, Error *error)
{
    if (!cJSON_IsObject(object))
        return refusal(error, "%s must be a JSON object, with keys such as \"%s\"", what, names[0]);
    for (const cJSON *member = object->child; member; member = member->next) {
        Suggestion suggestion = suggestion_start(member->string);
        size_t known = 0;
        for (; known < count && strcmp(names[known], member->string) != 0; known++)
            suggestion_offer(&suggestion, names[known]);
        if (known == count) {
            error_set(error, ERROR_REFUSED, "unknown key \"%s\" in %s", member->string, what);
            suggestion_append(&suggestion, "`hslm study --help` lists the keys", error);
            return false;
        }
    }
    return true;
}

static bool read_limit(Rule *rule, RuleKind kind, const cJSON *value, Error *error)
{
    const RuleInfo *info = &rule_infos[kind];
    bool is_number = cJSON_IsNumber(value);
    if (kind == RULE_SAME_BITS && !cJSON_IsBool(value))
        return refusal(error, "rule.%s must be true or false", info->name);
    if (info->unit == UNIT_RATIO && !(is_number && value->valuedouble > 0))
        return refusal(error, "rule.%s must be a number above 0", info->name);
    if (kind == RULE_CURVE_GAP && !(is_number && value->valuedouble >= 0))
        return refusal(error, "rule.%s must be a number of at least 0", info->name);
    if (kind != RULE_SAME_BITS && !is_number)
        return refusal(error, "rule.%s must be a number", info->name);
    rule->used[kind] = !cJSON_IsFalse(value);
    rule->limits[kind] = is_number ? value->valuedouble : 0;
    return true;
}

static bool read_rule(Rule *rule, const cJSON *object, Error *error)
{
    const char *names[RULES];
    for (RuleKind kind = 0; kind < RULES; kind++)
        names[kind] = rule_infos[kind].name;
    if (object && !check_keys(object, "rule", names, RULES, error))
        return false;
    bool any = false;
    for (RuleKind kind = 0; kind < RULES; kind++) {
        const cJSON *value = json_member(object, names[kind]);
        if (value && !read_limit(rule, kind, value, error))
            return false;
        any |= rule->used[kind];
    }
    if (!any)
        return refusal(error, "the rule is empty, so anything would pass; say what you would accept, such as "
                              "\"rule\": {\"max_loss_increase\": 0.01}");
    return true;
}

static bool read_seeds(Plan *plan, const cJSON *seeds, Error *error)
{
    int count = cJSON_GetArraySize(seeds);
    if (!cJSON_IsArray(seeds) || count < 1 || count > SAMPLE_SIZE_MAX)
        return refusal(error, "seeds must be a list of 1 to %d seeds, such as [1, 2, 3]", SAMPLE_SIZE_MAX);
    plan->seeds = allocate((size_t)count, sizeof *plan->seeds);
    for (const cJSON *item = seeds->child; item; item = item->next) {
        uint64_t seed;
        if (!json_to_uint64(item, &seed))
            return refusal(error, "seeds must be whole numbers from 0 to 2^64 - 1");
        for (size_t i = 0; i < plan->seed_count; i++)
            if (plan->seeds[i] == seed)
                return refusal(error, "seeds has %" PRIu64 " twice, which adds no evidence; use another", seed);
        plan->seeds[plan->seed_count++] = seed;
    }
    return true;
}

static bool read_timing(Plan *plan, const cJSON *timing, Error *error)
{
    static const char *const names[] = {"rounds", "seconds"};
    if (timing && !check_keys(timing, "timing", names, LENGTH(names), error))
        return false;
    int64_t rounds = DEFAULT_ROUNDS;
    const cJSON *given = json_member(timing, "rounds");
    if (given && !(json_to_int64(given, &rounds) && rounds >= 0 && rounds <= SAMPLE_SIZE_MAX))
        return refusal(error, "timing.rounds must be a whole number from 0 to %d", SAMPLE_SIZE_MAX);
    plan->timing.rounds = (int)rounds;
    plan->timing.seconds = json_member(timing, "seconds") ? json_number(timing, "seconds") : 0;
    if (!(plan->timing.seconds >= 0 && plan->timing.seconds <= BLOCK_SECONDS_MAX))
        return refusal(error, "timing.seconds must be a number from 0 to %d", BLOCK_SECONDS_MAX);
    return true;
}

static bool read_launcher(Plan *plan, const cJSON *launcher, Error *error)
{
    plan->launcher = launcher ? cJSON_Duplicate(launcher, true) : cJSON_CreateArray();
    const cJSON *word = plan->launcher->child;
    while (cJSON_IsString(word))
        word = word->next;
    if (word || !cJSON_IsArray(plan->launcher))
        return refusal(error, "launcher must be a list of words, such as [\"srun\", \"-n1\"]");
    return true;
}

/* Checks that this is a study file with known keys, and reads its title and `twin`. */
static bool read_heading(Plan *plan, const cJSON *study, const char *path, Error *error)
{
    static const char *const names[] = {"rule",  "title", "base",   "set",      "control", "candidate",
                                        "seeds", "twin",  "timing", "launcher", "format",  "sha256"};
    if (json_member(study, "format") && json_number(study, "format") != PLAN_FORMAT)
        return refusal(error, "this hslm reads studies of format %d only; use the one that wrote it", PLAN_FORMAT);
    if (json_member(study, "model") || json_member(study, "train"))
        return refusal(error,
                       "this is a run's config, not a study; a study names it in \"base\", as studies/small.json does");
    if (!check_keys(study, "a study", names, LENGTH(names), error))
        return false;
    const char *title = json_text(study, "title");
    if (json_member(study, "title") && !title)
        return refusal(error, "title must be text");
    plan->title = copy_text(title && title[0] ? title : path_name(path));
    const cJSON *twin = json_member(study, "twin");
    if (twin && !cJSON_IsBool(twin))
        return refusal(error, "twin must be true or false");
    plan->twin = cJSON_IsTrue(twin);
    return true;
}

static bool check_not_emulated(const Config *config, const RuleInfo *info, Error *error)
{
    RoundSite site = config_first_rounded_site(config);
    if (site == ROUND_SITES)
        return true;
    return refusal(error,
                   "%s cannot be judged, since numerics.round.%s emulates %s: an arm's speed and memory say nothing of "
                   "the real format's; keep only the rules on loss and bits",
                   info->name, round_site_names[site], format_names[config->numerics.round[site]]);
}

/* Refuses a rule that this study could never measure. */
static bool check_rule_fits(const Plan *plan, const RuleInfo *info, Error *error)
{
    const Config *control = &plan->arms[ARM_CONTROL].config, *candidate = &plan->arms[ARM_CANDIDATE].config;
    if (info->needs_curves && !configs_share_windows(control, candidate))
        return refusal(error, "%s needs the same eval.windows and eval.context in both arms", info->name);
    if (info->needs_timing && plan->timing.rounds < 2)
        return refusal(error, "%s needs an interval, so timing.rounds must be at least 2", info->name);
    if (info->needs_timing && !(control->train.steps && candidate->train.steps))
        return refusal(error, "%s needs steps to time, but train.steps is 0", info->name);
    if (info->needs_timing || info->needs_memory)
        return check_not_emulated(control, info, error) && check_not_emulated(candidate, info, error);
    return true;
}

static bool check_plan(const Plan *plan, Error *error)
{
    for (RuleKind kind = 0; kind < RULES; kind++)
        if (plan->rule.used[kind] && !check_rule_fits(plan, &rule_infos[kind], error))
            return false;
    /* Only evaluations at equal steps compare, and step 0 alone would let any candidate pass. */
    const Config *control = &plan->arms[ARM_CONTROL].config, *candidate = &plan->arms[ARM_CANDIDATE].config;
    bool same_steps = control->train.steps == candidate->train.steps && control->eval.every == candidate->eval.every;
    if (plan->rule.used[RULE_CURVE_GAP] && !same_steps)
        return refusal(error, "max_curve_gap needs the same train.steps and eval.every in both arms");
    ArmPlan twin = plan_run(plan, ARM_TWIN, 0);
    if (plan->twin && !config_finish(&twin.config, error)) {
        error_prepend(error, "twin: ");
        return false;
    }
    return true;
}

bool plan_read(Plan *plan, const char *path, const PlanChanges *changes, Error *error)
{
    *plan = (Plan){0};
    AUTO_JSON cJSON *study = json_read_file(path, error);
    if (!study)
        return false;
    AUTO_FREE char *folder = path_folder(path);
    if (read_heading(plan, study, path, error) && read_rule(&plan->rule, json_member(study, "rule"), error) &&
        read_seeds(plan, json_member(study, "seeds"), error) &&
        read_timing(plan, json_member(study, "timing"), error) &&
        read_launcher(plan, json_member(study, "launcher"), error) &&
        arms_read(plan->arms, study, folder, changes, error) && check_plan(plan, error))
        return true;
    error_prepend(error, "%s: ", path);
    return false;
}

void plan_destroy(Plan *plan)
{
    free(plan->title);
    free(plan->seeds);
    cJSON_Delete(plan->launcher);
    *plan = (Plan){0};
}

ArmPlan plan_run(const Plan *plan, Arm arm, uint64_t seed)
{
    ArmPlan run = plan->arms[planned_arm(arm)];
    run.config.train.seed = seed;
    if (arm == ARM_TWIN) /* any nudge but the control's own */
        run.config.train.nudge = run.config.train.nudge == 1 ? 2 : 1;
    return run;
}
