#include "study/report/tables.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/render/units.h"
#include "study/plan/labels.h"

enum { SHORT_HASH = 12 };

#define MISSING "–"

void add_cells(TextTable *table, const char **cells)
{
    for (; *cells; cells++)
        text_table_add(table, "%s", *cells);
}

PRINTF_LIKE(1) static FigureText formatted(const char *format, ...)
{
    FigureText result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static FigureText decimal_text(double value, int decimals, const char *suffix)
{
    if (!isfinite(value))
        return formatted(isnan(value) ? MISSING : "never");
    return formatted(fabs(value) < 1e9 ? "%.*f%s" : "%.*e%s", decimals, value, suffix);
}

FigureText loss_text(double value)
{
    return decimal_text(value, 4, "");
}

FigureText figure_text(double value, Unit unit)
{
    if (unit == UNIT_RATIO)
        return decimal_text(value, 3, "×");
    if (unit == UNIT_SEEDS || value == 0)
        return decimal_text(fabs(value), 0, "");
    if (fabs(value) < 1e-3) /* a small gap must not read as none */
        return formatted("%.2g", value);
    return loss_text(value);
}

FigureText interval_text(Interval interval, Unit unit)
{
    FigureText mean = figure_text(interval.mean, unit);
    if (!isfinite(interval.low))
        return mean;
    return formatted("%s (%s to %s)", mean.text, figure_text(interval.low, unit).text,
                     figure_text(interval.high, unit).text);
}

FigureText limit_text(const Judgement *judgement)
{
    const RuleInfo *info = &rule_infos[judgement->kind];
    return formatted("%s %g%s", info->is_floor ? "≥" : "≤", judgement->limit, info->unit == UNIT_RATIO ? "×" : "");
}

FigureText margin_text(const Judgement *judgement)
{
    if (!isfinite(judgement->margin) || rule_infos[judgement->kind].unit == UNIT_SEEDS)
        return formatted(MISSING);
    FigureText size = figure_text(fabs(judgement->margin), UNIT_NATS);
    if (judgement->margin >= 0)
        return formatted("%s to spare", size.text);
    bool straddles = judgement->outcome == OUTCOME_INCONCLUSIVE && isfinite(judgement->measured.low);
    return formatted(straddles ? "straddles by %s" : "misses by %s", size.text);
}

TextTable summary_of_rules(const Findings *findings)
{
    TextTable table =
        text_table_start(5, (const char *[]){"Rule", "Limit", "Measured (95% interval)", "Margin", "Outcome"});
    for (size_t i = 0; i < findings->verdict.count; i++) {
        const Judgement *judgement = &findings->verdict.judgements[i];
        const RuleInfo *info = &rule_infos[judgement->kind];
        ADD_CELLS(&table, info->name, limit_text(judgement).text, interval_text(judgement->measured, info->unit).text,
                  margin_text(judgement).text, outcome_names[judgement->outcome]);
    }
    return table;
}

FigureText memory_text(double kilobytes)
{
    return decimal_text(kilobytes * 1024 / 1e6, 1, " MB");
}

FigureText speed_text(double tok_per_s)
{
    return formatted("%s", tok_per_s < 1e18 ? count_text(llround(tok_per_s)).text : MISSING);
}

static void add_gap(TextTable *table, const char *name, CurveGap gap)
{
    if (isnan(gap.size))
        return;
    ADD_CELLS(table, name, "", "");
    text_table_add(table, gap.size > 0 ? "%s, at step %" PRId64 : "%s", figure_text(gap.size, UNIT_NATS).text,
                   gap.step);
}

TextTable summary_of_figures(const Figures *figures)
{
    TextTable table = text_table_start(4, (const char *[]){"Figure", "Control", "Candidate", "Change"});
    const Sample *losses = figures->final_loss;
    const double *speeds = figures->tok_per_s, *peaks = figures->peak_rss_kb;
    ADD_CELLS(&table, "Final loss, nats", loss_text(losses[ARM_CONTROL].mean).text,
              loss_text(losses[ARM_CANDIDATE].mean).text,
              interval_text(interval_of_mean(figures->candidate.loss_increase), UNIT_NATS).text);
    const Sample *bits = figures->final_bits;
    if (!isnan(bits[ARM_CONTROL].mean) || !isnan(bits[ARM_CANDIDATE].mean))
        ADD_CELLS(&table, "Bits per byte", loss_text(bits[ARM_CONTROL].mean).text,
                  loss_text(bits[ARM_CANDIDATE].mean).text,
                  interval_text(interval_of_mean(figures->candidate.bits_increase), UNIT_BITS).text);
    add_gap(&table, "Largest curve gap", figures->candidate.curve_gap);
    add_gap(&table, "The same for the twin", figures->twin.curve_gap);
    ADD_CELLS(&table, "Speed, tok/s", speed_text(speeds[ARM_CONTROL]).text, speed_text(speeds[ARM_CANDIDATE]).text);
    text_table_add(&table, "%s%s", interval_text(figures->speedup, UNIT_RATIO).text,
                   figures->log_speedup.count || isnan(figures->speedup.mean) ? "" : ", from the logs");
    ADD_CELLS(&table, "Peak memory", memory_text(peaks[ARM_CONTROL]).text, memory_text(peaks[ARM_CANDIDATE]).text,
              figure_text(figures->rss_ratio.mean, UNIT_RATIO).text);
    return table;
}

static double final_figure(const RunRecord *run, bool in_bits)
{
    return in_bits ? run->final_bits_per_byte : run->final_loss;
}

static FigureText contrast_text(const RunRecord *run, const RunRecord *control, bool in_bits)
{
    if (run->status == RECORD_DIVERGED)
        return formatted("diverged");
    if (records_end_alike(run, control))
        return formatted("same bits");
    return figure_text(final_figure(run, in_bits) - final_figure(control, in_bits), UNIT_NATS);
}

TextTable summary_of_seeds(const Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    bool in_bits = !evidence_has_same_tokens(evidence);
    const char *control = in_bits ? "Control's bits per byte" : "Control's final loss";
    TextTable table = text_table_start(
        2 * (size_t)evidence->arm_count,
        (const char *[]){"Seed", control, "Candidate − control", "Curve gap", "Twin − control", "Twin's curve gap"});
    for (size_t i = 0; i < evidence->seed_count; i++) {
        const RunRecord *runs = evidence->seeds[i].runs;
        text_table_add(&table, "%" PRIu64, evidence->seeds[i].seed);
        ADD_CELLS(&table, loss_text(final_figure(&runs[ARM_CONTROL], in_bits)).text);
        for (Arm arm = ARM_CANDIDATE; arm < evidence->arm_count; arm++)
            ADD_CELLS(&table, contrast_text(&runs[arm], &runs[ARM_CONTROL], in_bits).text,
                      figure_text(seed_curve_gap(evidence, runs, arm).size, UNIT_NATS).text);
    }
    return table;
}

static void add_origins(TextTable *table, const Evidence *evidence, const char *name, OriginField field,
                        OriginSource source)
{
    ADD_CELLS(table, name);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        AUTO_JSON cJSON *values = evidence_origins(evidence, arm, field, source);
        AUTO_FREE char *cell = copy_text(values->child ? "" : MISSING);
        for (const cJSON *value = values->child; value; value = value->next) {
            const char *text = value->valuestring;
            size_t digits = strspn(text, "0123456789abcdef"); /* shorten a hash, but keep a "-dirty" after it */
            append_text(&cell, "%s%.*s%s", cell[0] ? ", " : "", digits > SHORT_HASH ? SHORT_HASH : (int)digits, text,
                        text + digits);
        }
        ADD_CELLS(table, cell);
    }
}

static bool ran_on_ranks(const Evidence *evidence, Arm arm)
{
    AUTO_JSON cJSON *counts = evidence_origins(evidence, arm, ORIGIN_RANKS, FROM_ALL);
    for (const cJSON *count = counts->child; count; count = count->next)
        if (strcmp(count->valuestring, "1") != 0)
            return true;
    return false;
}

TextTable summary_of_arms(const Evidence *evidence, const cJSON *differences)
{
    TextTable table = text_table_start(3, (const char *[]){"", "Control", "Candidate"});
    for (const cJSON *difference = differences->child; difference; difference = difference->next) {
        text_table_add(&table, "Setting %s", difference->string);
        for (const cJSON *value = difference->child; value; value = value->next) {
            AUTO_FREE char *text = setting_text(value);
            ADD_CELLS(&table, text);
        }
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
    ADD_CELLS(table, name);
    text_table_add(table, "%s: %s training tokens (SHA-256 %.*s) and %s held out (%.*s); bigram loss %s", data->name,
                   count_text(data->train_tokens).text, SHORT_HASH, data->train_sha256.hex,
                   count_text(data->valid_tokens).text, SHORT_HASH, data->valid_sha256.hex,
                   decimal_text(data->bigram_loss, 2, "").text);
}

TextTable summary_of_method(const Findings *findings)
{
    const Evidence *evidence = findings->evidence;
    const RunRecord *control = &evidence->seeds[0].runs[ARM_CONTROL];
    TextTable table = text_table_start(2, (const char *[]){"Part", "How"});
    add_data(&table, "Data", &evidence->data[ARM_CONTROL]);
    if (!digests_equal(&evidence->data[0].train_sha256, &evidence->data[1].train_sha256))
        add_data(&table, "Candidate's data", &evidence->data[ARM_CANDIDATE]);
    text_table_add(&table, "Runs");
    text_table_add(&table, "%zu paired seed%s; the control trains %s parameters for %s steps of %s tokens",
                   evidence->seed_count, evidence->seed_count == 1 ? "" : "s", count_text(control->parameters).text,
                   count_text(control->step).text, count_text((int64_t)control->tokens_per_step).text);
    text_table_add(&table, "Final losses");
    FinalWindows windows = evidence->data[ARM_CONTROL].final_windows,
                 other = evidence->data[ARM_CANDIDATE].final_windows;
    if (evidence_has_same_tokens(evidence) && windows.context == other.context)
        text_table_add(&table, "%s held-out windows of %" PRId64 " tokens, the same for every run",
                       count_text(windows.count).text, windows.context);
    else
        text_table_add(&table,
                       "the whole held-out text, in windows of %" PRId64 " tokens for the control and %" PRId64
                       " for the candidate",
                       windows.context, other.context);
    text_table_add(&table, "Speed");
    if (evidence->round_count)
        text_table_add(&table, "%zu round%s of four short runs, one at a time: control, candidate, candidate, control",
                       evidence->round_count, evidence->round_count == 1 ? "" : "s");
    else
        text_table_add(&table, "not timed apart from the long runs, so only a rough guide");
    text_table_add(&table, "Rule");
    text_table_add(&table, "fixed with the arms and seeds before any run of its own (SHA-256 %.*s)", SHORT_HASH,
                   findings->plan->sha256.hex);
    return table;
}
