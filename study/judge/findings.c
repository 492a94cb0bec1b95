#include "study/judge/findings.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/paths.h"

/* Takes the sentence. */
static void say(cJSON *sentences, char *sentence)
{
    cJSON_AddItemToArray(sentences, cJSON_CreateString(sentence));
    free(sentence);
}

static char *reason_of(const Verdict *verdict, const SeedRuns *diverged)
{
    if (diverged)
        return format_text("The candidate diverged with seed %" PRIu64 ", after step %" PRId64 ".", diverged->seed,
                           diverged->runs[ARM_CANDIDATE].step);
    if (verdict->outcome == OUTCOME_HOLDS)
        return copy_text("Every rule holds.");
    char *names = copy_text("");
    int count = 0;
    for (size_t i = 0; i < verdict->count; i++)
        if (verdict->judgements[i].outcome == verdict->outcome) {
            char *longer =
                format_text("%s%s%s", names, count++ ? " and " : "", rule_infos[verdict->judgements[i].kind].name);
            free(names);
            names = longer;
        }
    char *reason = verdict->outcome == OUTCOME_FAILS
                       ? format_text("The candidate fails %s.", names)
                       : format_text("No rule fails, but the evidence does not settle %s.", names);
    free(names);
    return reason;
}

static void note_noise(Findings *findings)
{
    const Figures *figures = &findings->figures;
    size_t seeds = findings->evidence->trial_count;
    if (figures->candidate.identical_count == seeds)
        say(findings->notes, copy_text("The arms are bit-identical: every seed ends on equal digests."));
    if (seeds > 1)
        say(findings->notes, format_text("Noise from the seed: the control's final loss has a standard deviation of "
                                         "%.3g nats over %zu seeds.",
                                         figures->final_loss[ARM_CONTROL].deviation, seeds));
    if (findings->evidence->arm_count > ARM_TWIN)
        say(findings->notes,
            format_text("Noise from rounding: the twin is the control with each initial weight moved by one part in "
                        "2²³. It strays from the control by up to %.3g nats, and ends %+.3g from it%s.",
                        figures->twin.curve_gap.size, figures->twin.loss_increase.mean,
                        seeds > 1 ? " on average" : ""));
}

static void warn_of_arm(Findings *findings, Arm arm)
{
    const Evidence *evidence = findings->evidence;
    cJSON *builds = evidence_origins(evidence, arm, ORIGIN_BINARY, FROM_ALL);
    if (cJSON_GetArraySize(builds) > 1)
        say(findings->warnings, format_text("The %s's executable changed during the study, so its figures mix %d "
                                            "builds. Trust them only if those builds compute alike.",
                                            arm_names[arm], cJSON_GetArraySize(builds)));
    cJSON_Delete(builds);
}

/* "The runs", "The control's runs", or NULL if neither arm's. */
static const char *whose_runs(const bool of_arm[2])
{
    if (of_arm[ARM_CONTROL])
        return of_arm[ARM_CANDIDATE] ? "The runs" : "The control's runs";
    return of_arm[ARM_CANDIDATE] ? "The candidate's runs" : NULL;
}

static void warn_of_short_runs(Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    bool warming[2], untrained[2];
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        const Config *config = &findings->plan->arms[arm].config;
        warming[arm] = config->train.steps <= config->optimizer.warmup;
        untrained[arm] = findings->figures.final_loss[arm].mean > evidence->data[arm].bigram_loss;
    }
    if (whose_runs(warming))
        say(findings->warnings,
            format_text("%s end within the warm-up, so they say little about how training ends.", whose_runs(warming)));
    if (whose_runs(untrained))
        say(findings->warnings,
            format_text("%s end above the bigram loss of %.2f: counting pairs of tokens does better than these models.",
                        whose_runs(untrained), evidence->data[untrained[ARM_CONTROL] ? 0 : 1].bigram_loss));
}

static void warn_of_pairing(Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    int alike = 0;
    for (size_t i = 0; i < evidence->trial_count; i++)
        alike += evidence->trials[i].seed <= 1;
    if (alike > 1)
        say(findings->warnings, copy_text("Seeds 0 and 1 draw the same windows, so they are not independent and the "
                                          "interval is too narrow."));
    if (!digests_equal(&evidence->data[0].train_sha256, &evidence->data[1].train_sha256))
        say(findings->warnings, copy_text("The arms train on different text; only the held-out text is shared."));
    if (!evidence->same_windows)
        say(findings->warnings, copy_text("The arms' curves are taken on different held-out windows, so there is no "
                                          "curve gap. The final losses do share their windows."));
    size_t dropped = evidence->round_count - findings->figures.log_speedup.count;
    if (dropped)
        say(findings->warnings, format_text("%zu of %zu timing rounds ran on unlike machines and are left out.",
                                            dropped, evidence->round_count));
}

/* Of a path or a URL, only the last name. */
static cJSON *public_value(const cJSON *value)
{
    if (!cJSON_IsString(value))
        return cJSON_Duplicate(value, true);
    char *text = copy_text(value->valuestring);
    if (strstr(text, "://"))
        text[strcspn(text, "?#")] = '\0';
    cJSON *name = cJSON_CreateString(path_name(text));
    free(text);
    return name;
}

static cJSON *differences_of(const Plan *plan)
{
    cJSON *differences = cJSON_CreateObject(), *stored = plan_to_json(plan);
    for (const cJSON *key = json_member(stored, "control")->child; key; key = key->next) {
        const cJSON *candidate = json_member(json_member(stored, "candidate"), key->string);
        cJSON *values = cJSON_AddArrayToObject(differences, key->string);
        cJSON_AddItemToArray(values, public_value(key));
        cJSON_AddItemToArray(values, public_value(candidate));
    }
    cJSON_Delete(stored);
    return differences;
}

Findings findings_of(const Plan *plan, const Evidence *evidence)
{
    Findings findings = {plan, evidence, figures_of(evidence)};
    findings.verdict = judge(&plan->rule, &findings.figures);
    findings.reason = reason_of(&findings.verdict, findings.figures.diverged);
    findings.differences = differences_of(plan);
    findings.notes = cJSON_CreateArray();
    findings.warnings = cJSON_CreateArray();
    note_noise(&findings);
    if (!findings.differences->child)
        say(findings.notes, copy_text("The arms have the same settings, so this study tries an arm against itself."));
    warn_of_short_runs(&findings);
    warn_of_pairing(&findings);
    for (Arm arm = 0; arm < evidence->arm_count; arm++)
        warn_of_arm(&findings, arm);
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
