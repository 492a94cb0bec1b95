#include "study/report/charts.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/render/plot.h"

static const PlotColor arm_colors[] = {[ARM_CONTROL] = PLOT_BLUE, [ARM_CANDIDATE] = PLOT_ORANGE};

/* Series that own their values. */
typedef struct {
    PlotSeries *series;
    size_t count;
} Chart;

typedef struct {
    double *x, *y, *y_low;
} Values;

static Values add_series(Chart *chart, const char *label, PlotStyle style, PlotColor color, size_t count)
{
    double *block = allocate(3 * count + 1, sizeof *block);
    Values values = {block, block + count, block + 2 * count};
    chart->series = reallocate(chart->series, chart->count + 1, sizeof *chart->series);
    chart->series[chart->count++] = (PlotSeries){label, style, color, count, values.x, values.y, values.y_low};
    return values;
}

/* Frees the chart. */
static void draw(Chart *chart, Plot plot, FILE *out)
{
    plot.series = chart->series;
    plot.series_count = chart->count;
    plot_write_figure(&plot, out);
    for (size_t i = 0; i < chart->count; i++)
        free((void *)chart->series[i].x);
    free(chart->series);
}

void chart_curves(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    Chart chart = {0};
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        for (size_t i = 0; i < evidence->trial_count; i++) {
            const RunRecord *run = &evidence->trials[i].runs[arm];
            Values values = add_series(&chart, i ? NULL : arm_names[arm], arm == ARM_CONTROL ? PLOT_LINE : PLOT_DASHED,
                                       arm_colors[arm], run->metrics.eval_count);
            for (size_t at = 0; at < run->metrics.eval_count; at++) {
                values.x[at] = (double)run->metrics.evals[at].step;
                values.y[at] = run->metrics.evals[at].valid_full_loss;
            }
        }
    add_series(&chart, "bigram model", PLOT_LEVEL, PLOT_GREY, 1).y[0] = evidence->data[ARM_CONTROL].bigram_loss;
    draw(&chart, (Plot){"Held-out loss, a line for each seed", "step", "nats"}, out);
}

/* At each step, as far as any seed's twin is from its control, to both sides. */
static void add_twin_band(Chart *chart, const Evidence *evidence)
{
    size_t steps = evidence->trials[0].runs[ARM_CONTROL].metrics.eval_count;
    Values band = add_series(chart, "the twin's band: chance alone", PLOT_BAND, PLOT_GREY, steps);
    for (size_t i = 0; i < evidence->trial_count; i++) {
        const RunRecord *runs = evidence->trials[i].runs;
        size_t count;
        EvalPair *pairs = pair_evaluations(&runs[ARM_CONTROL], &runs[ARM_TWIN], &count);
        for (size_t at = 0; at < count && at < steps; at++) {
            band.x[at] = (double)pairs[at].a->step;
            band.y[at] = fmax(band.y[at], fabs(pairs[at].b->valid_full_loss - pairs[at].a->valid_full_loss));
            band.y_low[at] = -band.y[at];
        }
        free(pairs);
    }
}

void chart_gaps(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    if (!evidence->same_windows)
        return;
    Chart chart = {0};
    if (evidence->arm_count > ARM_TWIN)
        add_twin_band(&chart, evidence);
    for (size_t i = 0; i < evidence->trial_count; i++) {
        const RunRecord *runs = evidence->trials[i].runs;
        size_t count;
        EvalPair *pairs = pair_evaluations(&runs[ARM_CONTROL], &runs[ARM_CANDIDATE], &count);
        Values values = add_series(&chart, i ? NULL : "candidate − control", PLOT_LINE, PLOT_ORANGE, count);
        for (size_t at = 0; at < count; at++) {
            values.x[at] = (double)pairs[at].a->step;
            values.y[at] = pairs[at].b->valid_full_loss - pairs[at].a->valid_full_loss;
        }
        free(pairs);
    }
    for (size_t i = 0; i < findings->verdict.count; i++) {
        const Judgement *judgement = &findings->verdict.judgements[i];
        if (judgement->kind == RULE_CURVE_GAP) {
            Values limits = add_series(&chart, "limit", PLOT_LEVEL, PLOT_RED, 2);
            limits.y[0] = judgement->limit;
            limits.y[1] = -judgement->limit;
        }
    }
    draw(&chart, (Plot){"Gap between the curves", "step", "nats; above 0 the candidate is worse", .y_from_zero = true},
         out);
}

void chart_speed(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    if (!evidence->round_count)
        return;
    Chart chart = {0};
    size_t blocks = evidence->round_count * ROUND_BLOCKS;
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        Values values = add_series(&chart, arm_names[arm], PLOT_POINTS, arm_colors[arm], blocks);
        for (size_t i = 0; i < blocks; i++) {
            int block = (int)(i % ROUND_BLOCKS);
            values.x[i] = (double)i + 1;
            values.y[i] = arm_of_block(block) == arm ? evidence->rounds[i / ROUND_BLOCKS].blocks[block].tok_per_s : NAN;
        }
    }
    draw(&chart, (Plot){"Speed", "timing block, in the order run", "tokens a second", .y_from_zero = true}, out);
}
