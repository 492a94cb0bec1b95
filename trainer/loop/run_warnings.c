#include "trainer/loop/run_warnings.h"

#include <inttypes.h>

#include "trainer/run_folder/overfitting.h"
#include "trainer/run_folder/run_files.h"

void warn_of_schedule(const Config *config, Reporter *reporter)
{
    if (config->train.steps > 0 && config->train.steps < config->optimizer.warmup)
        report_warning(reporter, "ends_in_warmup",
                       "train.steps (%" PRId64 ") ends inside optimizer.warmup (%" PRId64
                       "), so the rate never reaches optimizer.lr; give a shorter warm-up with --set or --config",
                       config->train.steps, config->optimizer.warmup);
    if (config->train.steps > config->optimizer.total)
        report_warning(reporter, "past_schedule",
                       "train.steps (%" PRId64 ") goes past optimizer.total (%" PRId64
                       "), where the rate has fallen to optimizer.lr_floor",
                       config->train.steps, config->optimizer.total);
}

bool warn_of_overfitting(Run *run)
{
    const Metrics *metrics = &run_store(run)->log.metrics;
    if (!metrics_show_overfitting(metrics))
        return false;
    const EvalEvent *best = metrics_best(metrics);
    report_warning(run_request(run)->reporter, "overfitting",
                   "the run has begun to overfit: the held-out loss has risen since step %" PRId64
                   " (%.4f) while the training loss falls; %smore text or a smaller model would help",
                   best->step, best->valid_full_loss,
                   run_state(run)->config.checkpoint.best ? RUN_BEST_STATE " holds that step, and " : "");
    return true;
}

void warn_if_worse_than_start(Run *run)
{
    const Metrics *metrics = &run_store(run)->log.metrics;
    const EvalEvent *first = metrics->evals, *last = metrics_last(metrics);
    if (last && last->valid_full_loss > first->valid_full_loss)
        report_warning(run_request(run)->reporter, "worse_than_start",
                       "the run ends worse than it began: its held-out loss is %.4f, and was %.4f at step %" PRId64
                       "; try a lower optimizer.lr, fewer steps or more text",
                       last->valid_full_loss, first->valid_full_loss, first->step);
}

void repeat_logged_warnings(Run *run)
{
    AUTO(metrics_destroy) Metrics metrics = {0};
    if (metrics_read(&metrics, run_store(run)->held.path, &(Error){0}))
        report_warnings(run_request(run)->reporter, metrics.warnings);
}
