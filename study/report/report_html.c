/* report.html: one file, with no script and nothing to fetch. */
#include <math.h>

#include "base/render/markup.h"
#include "base/render/plot.h"
#include "study/report/charts.h"
#include "study/report/report.h"
#include "study/report/tables.h"

static const char page_css[] =
    ":root{color-scheme:light dark;--paper:#fff;--card:#f6f8fa;--ink:#1f2328;--soft:#59636e;--line:#d1d9e0;"
    "--good:#1a7f37;--open:#9a6700;--bad:#cf222e}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#0d1117;--card:#161b22;--ink:#e6edf3;--soft:#9aa4af;"
    "--line:#30363d;--good:#56d364;--open:#e3b341;--bad:#ff7b72}}\n"
    "*{box-sizing:border-box}body{max-width:1060px;margin:0 auto;padding:32px 16px 64px;background:var(--paper);"
    "color:var(--ink);font:15px/1.5 system-ui,sans-serif;font-variant-numeric:tabular-nums;overflow-wrap:break-word}\n"
    "h1{margin:12px 0 2px;font-size:28px;line-height:1.2}h2{margin:36px 0 10px;font-size:19px}"
    "h3{margin:0;font-size:15px}p{margin:6px 0}header{margin-bottom:22px}header p{font-size:17px}\n"
    ".holds{--tone:var(--good)}.inconclusive{--tone:var(--open)}.fails{--tone:var(--bad)}.soft{color:var(--soft)}\n"
    ".verdict{display:inline-block;padding:4px 16px;border-radius:8px;background:var(--tone);color:var(--paper);"
    "font-size:22px;font-weight:700;letter-spacing:.05em}\n"
    ".cards,.charts{display:grid;gap:14px;grid-template-columns:repeat(auto-fit,minmax(min(100%,310px),1fr))}\n"
    ".charts{gap:24px 32px;margin-top:32px;grid-template-columns:repeat(auto-fit,minmax(min(100%,420px),1fr))}\n"
    ".card{padding:14px 16px;border:1px solid var(--line);border-top:3px solid var(--tone);border-radius:8px;"
    "background:var(--card)}.card p{font-size:14px}.card .value{font-size:26px;font-weight:600;margin:2px 0 0}\n"
    ".value span{font-size:14px;font-weight:400;white-space:nowrap}.card b{color:var(--tone)}\n"
    ".row{display:flex;flex-wrap:wrap;justify-content:space-between;gap:0 12px}\n"
    ".gauge{position:relative;height:14px;margin:12px 0}.gauge i{position:absolute;top:4px;height:6px}"
    ".gauge .allowed{background:var(--good);opacity:.3}.gauge .barred{background:var(--bad);opacity:.3}"
    ".gauge .limit{top:-3px;height:20px;border-left:2px solid var(--ink)}.gauge .range{background:var(--ink)}"
    ".gauge .mean{top:0;width:14px;height:14px;margin-left:-7px;border-radius:50%;background:var(--tone);"
    "border:2px solid var(--card)}\n"
    ".warning{margin:14px 0 0;padding:4px 12px;border-left:3px solid var(--open)}\n"
    ".bar{height:22px;margin:4px 0 14px;border-radius:3px;background:currentColor}.bars .row{margin-top:12px}\n"
    ".scroll{overflow-x:auto;margin-bottom:12px}table{width:100%;border-collapse:collapse;font-size:14px}"
    "th,td{padding:7px 14px 7px 0;border-bottom:1px solid var(--line);text-align:left;vertical-align:top}"
    "th,td:first-child{color:var(--soft)}\n"
    "@media(max-width:520px){body{padding-top:20px}h1{font-size:23px}table{font-size:12px}th{font-weight:400}th,td{"
    "padding-right:7px}}\n";

static void write_element(FILE *out, const char *opening, const char *text, const char *closing)
{
    fputs(opening, out);
    markup_write_text(out, text);
    fputs(closing, out);
}

static void write_mark(FILE *out, const char *name, double from, double to)
{
    fprintf(out, "<i class=\"%s\" style=\"left:%.1f%%", name, from);
    if (to > from)
        fprintf(out, ";width:%.1f%%", to - from);
    fputs("\"></i>", out);
}

/* Draws the figure and its interval on a line that the limit divides in two. Positions are percentages of its width.
 * The middle 80% spans the interval, the limit and the value that means no change. */
static void write_gauge(const Judgement *judgement, FILE *out)
{
    const RuleInfo *info = &rule_infos[judgement->kind];
    Interval measured = judgement->measured;
    if (!isfinite(measured.mean) || info->unit == UNIT_SEEDS)
        return;
    double neutral = info->unit == UNIT_RATIO ? 1 : 0;
    double low = fmin(fmin(measured.low, measured.mean), fmin(judgement->limit, neutral));
    double high = fmax(fmax(measured.high, measured.mean), fmax(judgement->limit, neutral));
    double scale = high > low ? 80 / (high - low) : 0, centre = (low + high) / 2;
    double limit = 50 + scale * (judgement->limit - centre);
    fputs("<div class=\"gauge\" aria-hidden=\"true\">", out);
    write_mark(out, info->is_floor ? "barred" : "allowed", 0, limit);
    write_mark(out, info->is_floor ? "allowed" : "barred", limit, 100);
    write_mark(out, "limit", limit, 0);
    if (isfinite(measured.low))
        write_mark(out, "range", 50 + scale * (measured.low - centre), 50 + scale * (measured.high - centre));
    write_mark(out, "mean", 50 + scale * (measured.mean - centre), 0);
    fputs("</div>\n", out);
}

static void write_card(const Judgement *judgement, FILE *out)
{
    const RuleInfo *info = &rule_infos[judgement->kind];
    const char *outcome = outcome_names[judgement->outcome];
    Interval measured = judgement->measured;
    fprintf(out, "<section class=\"card %s\"><div class=\"row\"><h3>%s</h3><b>%s</b></div>\n", outcome, info->measure,
            outcome);
    fprintf(out, "<p class=\"value\">%s", figure_text(measured.mean, info->unit).text);
    if (isfinite(measured.low))
        fprintf(out, " <span class=\"soft\">95%%: %s to %s</span>", figure_text(measured.low, info->unit).text,
                figure_text(measured.high, info->unit).text);
    fputs("</p>\n", out);
    write_gauge(judgement, out);
    fprintf(out, "<p class=\"row\"><span class=\"soft\">%s %s</span><b>%s</b></p>\n", info->name,
            limit_text(judgement).text, margin_text(judgement).text);
    if (judgement->remark[0])
        write_element(out, "<p>", judgement->remark, "</p>\n");
    fputs("</section>\n", out);
}

static void write_memory(const Figures *figures, FILE *out)
{
    const double *peaks = figures->peak_rss_kb;
    if (!isfinite(figures->rss_ratio))
        return;
    fputs("<figure class=\"plot bars\"><figcaption class=\"title\">Peak memory</figcaption>\n", out);
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        fprintf(out,
                "<div class=\"row\"><span>%s</span><span>%s</span></div>"
                "<div class=\"bar c%d\" style=\"width:%.1f%%\"></div>\n",
                arm_names[arm], memory_text(peaks[arm]).text, arm == ARM_CONTROL ? PLOT_BLUE : PLOT_ORANGE,
                100 * peaks[arm] / fmax(peaks[ARM_CONTROL], peaks[ARM_CANDIDATE]));
    fputs("</figure>\n", out);
}

/* Writes the table and frees it. */
static void write_section(const char *heading, TextTable table, FILE *out)
{
    fprintf(out, "<h2>%s</h2>\n", heading);
    text_table_write_html(&table, out);
    text_table_free(&table);
}

static void write_head(const Findings *findings, FILE *out)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src 'unsafe-inline'\">\n",
          out);
    fprintf(out, "<title>%s: ", verdict_names[findings->verdict.outcome]);
    markup_write_text(out, findings->plan->title);
    fprintf(out, "</title>\n<style>\n%s%s</style></head>\n", page_css, plot_css);
}

void report_write_html(const Findings *findings, FILE *out)
{
    const Verdict *verdict = &findings->verdict;
    write_head(findings, out);
    fprintf(out, "<body>\n<header class=\"%s\"><div class=\"verdict\">%s</div>\n", outcome_names[verdict->outcome],
            verdict_names[verdict->outcome]);
    write_element(out, "<h1>", findings->plan->title, "</h1>\n");
    write_element(out, "<p class=\"soft\">", findings->reason, "</p></header>\n<div class=\"cards\">\n");
    for (size_t i = 0; i < verdict->count; i++)
        write_card(&verdict->judgements[i], out);
    fputs("</div>\n", out);
    for (const cJSON *warning = findings->warnings->child; warning; warning = warning->next)
        write_element(out, "<p class=\"warning\"><b>Warning.</b> ", warning->valuestring, "</p>\n");

    fputs("<div class=\"charts\">\n", out);
    chart_curves(findings, out);
    chart_gaps(findings, out);
    chart_speed(findings, out);
    write_memory(&findings->figures, out);
    fputs("</div>\n", out);

    write_section("Figures", summary_of_figures(&findings->figures), out);
    for (const cJSON *note = findings->notes->child; note; note = note->next)
        write_element(out, "<p>", note->valuestring, "</p>\n");
    write_section("Seeds", summary_of_seeds(findings), out);
    write_section("What each arm was", summary_of_arms(findings->evidence, findings->differences), out);
    write_section("Data and method", summary_of_method(findings), out);
    fputs("</body>\n</html>\n", out);
}
