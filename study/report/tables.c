#include "study/report/tables.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/render/units.h"

enum { SHORT_HASH = 12 };

#define MISSING "–"
#define TEXT(result, ...) snprintf((result).text, sizeof(result).text, __VA_ARGS__)

static FigureText decimal_text(double value, int decimals, const char *suffix)
{
    FigureText result;
    if (isfinite(value))
        TEXT(result, fabs(value) < 1e9 ? "%.*f%s" : "%.*e%s", decimals, value, suffix);
    else
        TEXT(result, "%s", isnan(value) ? MISSING : "never");
    return result;
}

FigureText figure_text(double value, Unit unit)
{
    if (unit == UNIT_RATIO)
        return decimal_text(value, 3, "×");
    if (unit == UNIT_SEEDS || value == 0)
        return decimal_text(fabs(value), 0, "");
    FigureText result = decimal_text(value, 4, "");
    if (fabs(value) < 1e-3) /* a small gap must not read as none */
        TEXT(result, "%.2g", value);
    return result;
}

FigureText interval_text(Interval interval, Unit unit)
{
    FigureText result = figure_text(interval.mean, unit);
    if (isfinite(interval.low))
        TEXT(result, "%.24s (%.24s to %.24s)", figure_text(interval.mean, unit).text,
             figure_text(interval.low, unit).text, figure_text(interval.high, unit).text);
    return result;
}

FigureText limit_text(const Judgement *judgement)
{
    const RuleInfo *info = &rule_infos[judgement->kind];
    FigureText result;
    TEXT(result, "%s %g%s", info->is_floor ? "≥" : "≤", judgement->limit, info->unit == UNIT_RATIO ? "×" : "");
    return result;
}

FigureText margin_text(const Judgement *judgement)
{
    Unit unit = rule_infos[judgement->kind].unit;
    FigureText result = figure_text(NAN, unit);
    bool straddles = judgement->outcome == OUTCOME_INCONCLUSIVE && isfinite(judgement->measured.low);
    if (isfinite(judgement->margin) && unit != UNIT_SEEDS)
        TEXT(result,
             judgement->margin >= 0 ? "%.24s to spare"
             : straddles            ? "straddles by %.24s"
                                    : "misses by %.24s",
             figure_text(fabs(judgement->margin), UNIT_NATS).text);
    return result;
}

TextTable summary_of_rules(const Findings *findings)
{
    TextTable table =
        text_table_start(5, (const char *[]){"Rule", "Limit", "Measured (95% interval)", "Margin", "Outcome"});
    for (size_t i = 0; i < findings->verdict.count; i++) {
        const Judgement *judgement = &findings->verdict.judgements[i];
        const RuleInfo *info = &rule_infos[judgement->kind];
        text_table_add(&table, "%s", info->name);
        text_table_add(&table, "%s", limit_text(judgement).text);
        text_table_add(&table, "%s", interval_text(judgement->measured, info->unit).text);
        text_table_add(&table, "%s", margin_text(judgement).text);
        text_table_add(&table, "%s", outcome_names[judgement->outcome]);
    }
    return table;
}

FigureText memory_text(double kilobytes)
{
    return decimal_text(kilobytes * 1024 / 1e6, 1, " MB");
}

static Quantity speed_text(double tok_per_s)
{
    return tok_per_s < 1e18 ? count_text(llround(tok_per_s)) : (Quantity){MISSING};
}

static void add_gap(TextTable *table, const char *name, CurveGap gap)
{
    if (isnan(gap.size))
        return;
    text_table_add(table, "%s", name);
    text_table_add(table, "%s", "");
    text_table_add(table, "%s", "");
    text_table_add(table, gap.size > 0 ? "%s, at step %" PRId64 : "%s", figure_text(gap.size, UNIT_NATS).text,
                   gap.step);
}

TextTable summary_of_figures(const Figures *figures)
{
    TextTable table = text_table_start(4, (const char *[]){"Figure", "Control", "Candidate", "Change"});
    text_table_add(&table, "Final loss, nats");
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        text_table_add(&table, "%s", decimal_text(figures->final_loss[arm].mean, 4, "").text);
    text_table_add(&table, "%s", interval_text(interval_of_mean(figures->candidate.loss_increase), UNIT_NATS).text);
    add_gap(&table, "Largest curve gap", figures->candidate.curve_gap);
    add_gap(&table, "The same for the twin", figures->twin.curve_gap);
    text_table_add(&table, "Speed, tok/s");
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        text_table_add(&table, "%s", speed_text(figures->tok_per_s[arm]).text);
    text_table_add(&table, "%s%s", interval_text(figures->speedup, UNIT_RATIO).text,
                   figures->log_speedup.count || isnan(figures->speedup.mean) ? "" : ", from the logs");
    text_table_add(&table, "Peak memory");
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        text_table_add(&table, "%s", memory_text(figures->peak_rss_kb[arm]).text);
    text_table_add(&table, "%s", figure_text(figures->rss_ratio, UNIT_RATIO).text);
    return table;
}

static void add_contrast(TextTable *table, const Evidence *evidence, const SeedRuns *seed_runs, Arm arm)
{
    const RunRecord *control = &seed_runs->runs[ARM_CONTROL], *run = &seed_runs->runs[arm];
    if (run->status == RECORD_DIVERGED)
        text_table_add(table, "diverged");
    else if (records_end_alike(run, control))
        text_table_add(table, "same bits");
    else
        text_table_add(table, "%s", figure_text(run->final_loss - control->final_loss, UNIT_NATS).text);
    text_table_add(table, "%s", figure_text(trial_curve_gap(evidence, seed_runs, arm).size, UNIT_NATS).text);
}

TextTable summary_of_seeds(const Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    TextTable table = text_table_start(2 * (size_t)evidence->arm_count,
                                       (const char *[]){"Seed", "Control's final loss", "Candidate − control",
                                                        "Curve gap", "Twin − control", "Twin's curve gap"});
    for (size_t i = 0; i < evidence->trial_count; i++) {
        const SeedRuns *seed_runs = &evidence->trials[i];
        text_table_add(&table, "%" PRIu64, seed_runs->seed);
        text_table_add(&table, "%s", decimal_text(seed_runs->runs[ARM_CONTROL].final_loss, 4, "").text);
        for (Arm arm = ARM_CANDIDATE; arm < evidence->arm_count; arm++)
            add_contrast(&table, evidence, seed_runs, arm);
    }
    return table;
}

static void add_origins(TextTable *table, const Evidence *evidence, const char *name, OriginField field,
                        OriginSource source)
{
    text_table_add(table, "%s", name);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        cJSON *values = evidence_origins(evidence, arm, field, source);
        char *cell = copy_text(values->child ? "" : MISSING);
        for (const cJSON *value = values->child; value; value = value->next) {
            const char *text = value->valuestring;
            size_t digits = strspn(text, "0123456789abcdef"); /* a hash is cut short, and keeps a "-dirty" */
            char *longer = format_text("%s%s%.*s%s", cell, cell[0] ? ", " : "",
                                       digits > SHORT_HASH ? SHORT_HASH : (int)digits, text, text + digits);
            free(cell);
            cell = longer;
        }
        text_table_add(table, "%s", cell);
        free(cell);
        cJSON_Delete(values);
    }
}

static bool ran_on_ranks(const Evidence *evidence, Arm arm)
{
    cJSON *counts = evidence_origins(evidence, arm, ORIGIN_RANKS, FROM_ALL);
    bool several = false;
    for (const cJSON *count = counts->child; count; count = count->next)
        several |= strcmp(count->valuestring, "1") != 0;
    cJSON_Delete(counts);
    return several;
}

static void add_setting(TextTable *table, const cJSON *value)
{
    char *json = json_print(value, JSON_ONE_LINE);
    text_table_add(table, "%s", cJSON_IsString(value) ? value->valuestring : cJSON_IsNull(value) ? "default" : json);
    free(json);
}

TextTable summary_of_arms(const Evidence *evidence, const cJSON *differences)
{
    TextTable table = text_table_start(3, (const char *[]){"", "Control", "Candidate"});
    for (const cJSON *difference = differences->child; difference; difference = difference->next) {
        text_table_add(&table, "Setting %s", difference->string);
        for (const cJSON *value = difference->child; value; value = value->next)
            add_setting(&table, value);
    }
    add_origins(&table, evidence, "Precision, as the engine reported it", ORIGIN_PRECISION, FROM_ALL);
    add_origins(&table, evidence, "Executable's SHA-256", ORIGIN_BINARY, FROM_ALL);
    add_origins(&table, evidence, "Commit", ORIGIN_COMMIT, FROM_ALL);
    add_origins(&table, evidence, "Back end", ORIGIN_BACKEND, FROM_ALL);
    add_origins(&table, evidence, "Code path", ORIGIN_ISA, FROM_ALL);
    add_origins(&table, evidence, "Processor", ORIGIN_CPU, FROM_ALL);
    if (ran_on_ranks(evidence, ARM_CONTROL) || ran_on_ranks(evidence, ARM_CANDIDATE))
        add_origins(&table, evidence, "Ranks; threads and memory are of one", ORIGIN_RANKS, FROM_ALL);
    add_origins(&table, evidence, "Threads", ORIGIN_THREADS, FROM_RUNS);
    if (evidence->round_count)
        add_origins(&table, evidence, "Threads when timed", ORIGIN_THREADS, FROM_TIMING);
    return table;
}

static void add_data(TextTable *table, const char *name, const DataFacts *data)
{
    text_table_add(table, "%s", name);
    text_table_add(table, "%s: %s training tokens (SHA-256 %.*s) and %s held out (%.*s); bigram loss %s", data->name,
                   count_text(data->train_tokens).text, SHORT_HASH, data->train_sha256.hex,
                   count_text(data->valid_tokens).text, SHORT_HASH, data->valid_sha256.hex,
                   decimal_text(data->bigram_loss, 2, "").text);
}

TextTable summary_of_method(const Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    const RunRecord *control = &evidence->trials[0].runs[ARM_CONTROL];
    TextTable table = text_table_start(2, (const char *[]){"Part", "How"});
    add_data(&table, "Data", &evidence->data[ARM_CONTROL]);
    if (!digests_equal(&evidence->data[0].train_sha256, &evidence->data[1].train_sha256))
        add_data(&table, "Candidate's data", &evidence->data[ARM_CANDIDATE]);
    text_table_add(&table, "Runs");
    text_table_add(&table, "%zu paired seed%s; the control trains %s parameters for %s steps of %s tokens",
                   evidence->trial_count, evidence->trial_count == 1 ? "" : "s", count_text(control->parameters).text,
                   count_text(control->step).text, count_text((int64_t)control->tokens_per_step).text);
    text_table_add(&table, "Final losses");
    text_table_add(&table, "%s held-out windows of %" PRId64 " tokens, the same for every run",
                   count_text(evidence->final_windows.count).text, evidence->final_windows.context);
    text_table_add(&table, "Speed");
    if (evidence->round_count)
        text_table_add(&table, "%zu round%s of four short runs, one at a time: control, candidate, candidate, control",
                       evidence->round_count, evidence->round_count == 1 ? "" : "s");
    else
        text_table_add(&table, "not timed apart from the long runs, so only a rough guide");
    text_table_add(&table, "Rule");
    text_table_add(&table, "fixed with the arms and seeds before any run (SHA-256 %.*s)", SHORT_HASH,
                   findings->plan->sha256.hex);
    return table;
}
