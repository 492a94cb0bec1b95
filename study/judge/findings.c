#include "study/judge/findings.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/paths.h"
#include "study/judge/logged_warnings.h"
#include "study/plan/plan_store.h"

PRINTF_LIKE(2) static void say(cJSON *sentences, const char *format, ...)
{
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    cJSON_AddItemToArray(sentences, cJSON_CreateString(sentence));
}

static char *reason_of(const Verdict *verdict, const SeedRuns *diverged)
{
    if (diverged)
        return format_text("The candidate diverged with seed %" PRIu64 ", after step %" PRId64 ".", diverged->seed,
                           diverged->runs[ARM_CANDIDATE].step);
    if (verdict->outcome == OUTCOME_HOLDS)
        return copy_text("Every rule holds.");
    AUTO_FREE char *names = copy_text("");
    for (size_t i = 0; i < verdict->count; i++)
        if (verdict->judgements[i].outcome == verdict->outcome) {
            AUTO_FREE char *before = names;
            names =
                format_text("%s%s%s", before, before[0] ? " and " : "", rule_infos[verdict->judgements[i].kind].name);
        }
    if (verdict->outcome == OUTCOME_FAILS)
        return format_text("The candidate fails %s.", names);
    return format_text("No rule fails, but the evidence does not settle %s.", names);
}

static void note_noise(Findings *findings)
{
    const Figures *figures = &findings->figures;
    size_t seeds = findings->evidence->seed_count;
    if (figures->candidate.identical_count == seeds)
        say(findings->notes, "The arms are bit-identical: every seed ends on equal digests.");
    if (seeds > 1)
        say(findings->notes,
            "Noise from the seed: the control's final loss has a standard deviation of "
            "%.3g nats over %zu seeds.",
            figures->final_loss[ARM_CONTROL].deviation, seeds);
    if (findings->evidence->arm_count > ARM_TWIN)
        say(findings->notes,
            "Noise from rounding: the twin is the control with each initial weight moved by one part in "
            "2²³. It strays from the control by up to %.3g nats, and ends %+.3g from it%s.",
            figures->twin.curve_gap.size, figures->twin.loss_increase.mean, seeds > 1 ? " on average" : "");
}

static void warn_of_mixed_builds(const Findings *findings, Arm arm, Reporter *reporter)
{
    AUTO_JSON cJSON *builds = evidence_origins(findings->evidence, arm, ORIGIN_BINARY, FROM_ALL);
    if (cJSON_GetArraySize(builds) > 1)
        report_warning(reporter, "mixed_builds",
                       "The %s's executable changed during the study, so its figures mix %d "
                       "builds. Trust them only if those builds compute alike.",
                       arm_names[arm], cJSON_GetArraySize(builds));
}

/* Returns the subject of a warning about the arms that are marked, or NULL if neither is. */
static const char *whose_runs(const bool of_arm[2])
{
    if (of_arm[ARM_CONTROL])
        return of_arm[ARM_CANDIDATE] ? "The runs" : "The control's runs";
    return of_arm[ARM_CANDIDATE] ? "The candidate's runs" : NULL;
}

static void warn_of_short_runs(const Findings *findings, Reporter *reporter)
{
    const Evidence *evidence = findings->evidence;
    bool warming[2], untrained[2];
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        const Config *config = &findings->plan->arms[arm].config;
        warming[arm] = config->train.steps <= config->optimizer.warmup;
        untrained[arm] = findings->figures.final_loss[arm].mean > evidence->data[arm].bigram_loss;
    }
    if (whose_runs(warming))
        report_warning(reporter, "ends_in_warmup",
                       "%s end within the warm-up, so they say little about how training ends.", whose_runs(warming));
    if (whose_runs(untrained))
        report_warning(reporter, "above_bigram",
                       "%s end above the bigram loss of %.2f: counting pairs of tokens does better than these models.",
                       whose_runs(untrained), evidence->data[untrained[ARM_CONTROL] ? 0 : 1].bigram_loss);
}

static void warn_of_pairing(const Findings *findings, Reporter *reporter)
{
    const Evidence *evidence = findings->evidence;
    int alike = 0;
    for (size_t i = 0; i < evidence->seed_count; i++)
        alike += evidence->seeds[i].seed <= 1;
    if (alike > 1)
        report_warning(reporter, "seeds_alike",
                       "Seeds 0 and 1 draw the same windows, so they are not independent and the "
                       "interval is too narrow.");
    if (!digests_equal(&evidence->data[0].train_sha256, &evidence->data[1].train_sha256))
        report_warning(reporter, "arms_differ_in_text",
                       "The arms train on different text; only the held-out text is shared.");
    if (!evidence->same_windows)
        report_warning(reporter, "arms_differ_in_windows",
                       "The arms' curves are taken on different held-out windows, so there is no "
                       "curve gap. The final losses do share their windows.");
    size_t dropped = evidence->round_count - findings->figures.log_speedup.count;
    if (dropped)
        report_warning(reporter, "rounds_left_out", "%zu of %zu timing rounds ran on unlike machines and are left out.",
                       dropped, evidence->round_count);
}

/* The study opens the data as its runs do, so some of its warnings are theirs too. */
static void warn_as_shown(const cJSON *shown, Reporter *reporter)
{
    const cJSON *warning;
    cJSON_ArrayForEach (warning, shown) {
        const char *code = json_text(warning, "code");
        if (strcmp(code, OTHER_BUILD_WARNING) == 0 || message_with_code(reporter->warnings, code))
            continue;
        AUTO_FREE char *message = without_folders(json_text(warning, "message"));
        report_warning(reporter, code, "In the study: %s.", message);
    }
}

/* Returns the warnings as sentences. */
static cJSON *gather_warnings(const Findings *findings, Reporter *reporter)
{
    AUTO_JSON cJSON *shown = reporter ? cJSON_Duplicate(reporter->warnings, true) : NULL;
    Reporter gathered = {0};
    warn_of_short_runs(findings, &gathered);
    warn_of_pairing(findings, &gathered);
    for (Arm arm = 0; arm < findings->evidence->arm_count; arm++)
        warn_of_mixed_builds(findings, arm, &gathered);
    warn_of_runs(findings->evidence, &gathered);
    warn_as_shown(shown, &gathered);

    AUTO_JSON cJSON *warnings = gathered.warnings;
    const cJSON *warning;
    cJSON_ArrayForEach (warning, warnings)
        if (!message_with_code(shown, json_text(warning, "code")))
            report_warning(reporter, json_text(warning, "code"), "%s", json_text(warning, "message"));
    return warning_messages(warnings);
}

/* Copies a setting for a report, which may be published. A path or a URL is cut to its last name, with no query. */
static cJSON *public_value(const cJSON *value)
{
    if (!cJSON_IsString(value))
        return cJSON_Duplicate(value, true);
    AUTO_FREE char *text = copy_text(value->valuestring);
    if (strstr(text, "://"))
        text[strcspn(text, "?#")] = '\0';
    return cJSON_CreateString(path_name(text));
}

static cJSON *differences_of(const Plan *plan)
{
    cJSON *differences = cJSON_CreateObject();
    AUTO_JSON cJSON *stored = plan_to_json(plan);
    for (const cJSON *key = json_member(stored, "control")->child; key; key = key->next) {
        const cJSON *candidate = json_member(json_member(stored, "candidate"), key->string);
        cJSON *values = cJSON_AddArrayToObject(differences, key->string);
        cJSON_AddItemToArray(values, public_value(key));
        cJSON_AddItemToArray(values, public_value(candidate));
    }
    return differences;
}

Findings findings_of(const Plan *plan, const Evidence *evidence, Reporter *reporter)
{
    Findings findings = {plan, evidence, figures_of(evidence)};
    findings.verdict = judge(&plan->rule, &findings.figures);
    findings.reason = reason_of(&findings.verdict, findings.figures.diverged);
    findings.differences = differences_of(plan);
    findings.notes = cJSON_CreateArray();
    note_noise(&findings);
    if (!findings.differences->child)
        say(findings.notes, "The arms have the same settings, so this study tries an arm against itself.");
    findings.warnings = gather_warnings(&findings, reporter);
    return findings;
}

void findings_destroy(Findings *findings)
{
    cJSON_Delete(findings->differences);
    cJSON_Delete(findings->notes);
    cJSON_Delete(findings->warnings);
    free(findings->reason);
    *findings = (Findings){0};
}
