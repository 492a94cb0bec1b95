#include "study/report/charts.h"

#include <math.h>

#include "base/render/plot.h"

static const PlotColor arm_colors[] = {[ARM_CONTROL] = PLOT_BLUE, [ARM_CANDIDATE] = PLOT_ORANGE};

typedef struct {
    double *x, *y, *y_low;
} Values;

/* Adds a series of `count` points, and returns its zeroed arrays for the caller to fill. */
static Values add_series(Plot *plot, const char *label, PlotStyle style, PlotColor color, size_t count)
{
    double *block = allocate(3 * count + 1, sizeof *block);
    Values values = {block, block + count, block + 2 * count};
    PlotSeries *series = reallocate((void *)plot->series, plot->series_count + 1, sizeof *series);
    series[plot->series_count++] = (PlotSeries){label, style, color, count, values.x, values.y, values.y_low};
    plot->series = series;
    return values;
}

/* Writes the plot, and frees the series that add_series gave it. */
static void draw(const Plot *plot, FILE *out)
{
    plot_write_figure(plot, out);
    for (size_t i = 0; i < plot->series_count; i++)
        free((void *)plot->series[i].x);
    free((void *)plot->series);
}

void chart_curves(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    Plot plot = {"Held-out loss, a line for each seed", "step", "nats"};
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++)
        for (size_t i = 0; i < evidence->seed_count; i++) {
            const RunRecord *run = &evidence->seeds[i].runs[arm];
            Values values = add_series(&plot, i ? NULL : arm_names[arm], arm == ARM_CONTROL ? PLOT_LINE : PLOT_DASHED,
                                       arm_colors[arm], run->metrics.eval_count);
            for (size_t at = 0; at < run->metrics.eval_count; at++) {
                values.x[at] = (double)run->metrics.evals[at].step;
                values.y[at] = run->metrics.evals[at].valid_full_loss;
            }
        }
    add_series(&plot, "bigram model", PLOT_LEVEL, PLOT_GREY, 1).y[0] = evidence->data[ARM_CONTROL].bigram_loss;
    draw(&plot, out);
}

/* Adds a band around 0. Its half-width at each step is the largest gap between any seed's twin and its control. */
static void add_twin_band(Plot *plot, const Evidence *evidence)
{
    size_t steps = evidence->seeds[0].runs[ARM_CONTROL].metrics.eval_count;
    Values band = add_series(plot, "the twin's band: chance alone", PLOT_BAND, PLOT_GREY, steps);
    for (size_t i = 0; i < evidence->seed_count; i++) {
        const RunRecord *runs = evidence->seeds[i].runs;
        size_t count;
        AUTO_FREE EvalPair *pairs = pair_evaluations(&runs[ARM_CONTROL], &runs[ARM_TWIN], &count);
        for (size_t at = 0; at < count && at < steps; at++) {
            band.x[at] = (double)pairs[at].a->step;
            band.y[at] = fmax(band.y[at], fabs(pairs[at].b->valid_full_loss - pairs[at].a->valid_full_loss));
            band.y_low[at] = -band.y[at];
        }
    }
}

void chart_gaps(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    if (!evidence->same_windows)
        return;
    Plot plot = {"Gap between the curves", "step", "nats; above 0 the candidate is worse", .y_from_zero = true};
    if (evidence->arm_count > ARM_TWIN)
        add_twin_band(&plot, evidence);
    for (size_t i = 0; i < evidence->seed_count; i++) {
        const RunRecord *runs = evidence->seeds[i].runs;
        size_t count;
        AUTO_FREE EvalPair *pairs = pair_evaluations(&runs[ARM_CONTROL], &runs[ARM_CANDIDATE], &count);
        Values values = add_series(&plot, i ? NULL : "candidate − control", PLOT_LINE, PLOT_ORANGE, count);
        for (size_t at = 0; at < count; at++) {
            values.x[at] = (double)pairs[at].a->step;
            values.y[at] = pairs[at].b->valid_full_loss - pairs[at].a->valid_full_loss;
        }
    }
    const Rule *rule = &findings->plan->rule;
    if (rule->used[RULE_CURVE_GAP]) {
        Values limits = add_series(&plot, "limit", PLOT_LEVEL, PLOT_RED, 2);
        limits.y[0] = rule->limits[RULE_CURVE_GAP];
        limits.y[1] = -limits.y[0];
    }
    draw(&plot, out);
}

void chart_speed(const Findings *findings, FILE *out)
{
    const Evidence *evidence = findings->evidence;
    if (!evidence->round_count)
        return;
    Plot plot = {"Speed", "timing block, in the order run", "tokens a second", .y_from_zero = true};
    size_t blocks = evidence->round_count * ROUND_BLOCKS;
    for (Arm arm = ARM_CONTROL; arm <= ARM_CANDIDATE; arm++) {
        Values values = add_series(&plot, arm_names[arm], PLOT_POINTS, arm_colors[arm], blocks);
        for (size_t i = 0; i < blocks; i++) {
            int block = (int)(i % ROUND_BLOCKS);
            values.x[i] = (double)i + 1;
            values.y[i] = arm_of_block(block) == arm ? evidence->rounds[i / ROUND_BLOCKS].blocks[block].tok_per_s : NAN;
        }
    }
    draw(&plot, out);
}
