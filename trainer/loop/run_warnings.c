#include "trainer/loop/run_warnings.h"

#include <inttypes.h>

#include "trainer/run_folder/kept_states.h"
#include "trainer/run_folder/overfitting.h"
#include "trainer/run_folder/run_files.h"

/* Returns the state that the run goes on from, by the name that it will still have once the run has moved on. */
static char *starting_state_path(Run *run)
{
    const State *state = run_state(run);
    const char *folder = run_store_name(run_store(run));
    if (state->schedule.step == 0 || state->config.checkpoint.keep == 0)
        return copy_text(folder);
    return run_folder_kept_state(folder, state->schedule.step);
}

static char *advice_on_schedule(Run *run)
{
    if (!run_changes(run)) /* it goes on from no state */
        return copy_text("to fit the schedule to the run, start it with --set optimizer.total=auto");
    AUTO_FREE char *state = starting_state_path(run);
    return format_text("to train on properly, stop it, and branch off with a schedule of that length: "
                       "hslm train --resume %s --out NEW --steps %" PRId64 " --set optimizer.total=auto",
                       state, run_state(run)->config.train.steps);
}

static void warn_of_steps_past_schedule(Run *run)
{
    const Config *config = &run_state(run)->config;
    AUTO_FREE char *advice = advice_on_schedule(run);
    report_warning(run_request(run)->reporter, "past_schedule",
                   "train.steps (%" PRId64 ") goes past optimizer.total (%" PRId64
                   "), where the rate has fallen to optimizer.lr_floor; %s",
                   config->train.steps, config->optimizer.total, advice);
}

void warn_of_schedule(Run *run)
{
    const Config *config = &run_state(run)->config;
    Reporter *reporter = run_request(run)->reporter;
    if (config->train.steps > 0 && config->train.steps < config->optimizer.warmup)
        report_warning(reporter, "ends_in_warmup",
                       "train.steps (%" PRId64 ") ends inside optimizer.warmup (%" PRId64
                       "), so the rate never reaches optimizer.lr; give a shorter warm-up with --set or --config",
                       config->train.steps, config->optimizer.warmup);
    if (config->train.steps > 0 && config->train.steps > config->optimizer.total)
        warn_of_steps_past_schedule(run);
}

bool note_overfitting(Run *run)
{
    const Metrics *metrics = &run_store(run)->log.metrics;
    if (!metrics_show_overfitting(metrics))
        return false;
    const EvalEvent *best = metrics_best(metrics);
    report_note(run_request(run)->reporter,
                "the run has begun to overfit: the held-out loss has risen since step %" PRId64
                " (%.4f) while the training loss falls; %smore text or a smaller model would help",
                best->step, best->valid_full_loss,
                run_state(run)->config.checkpoint.best ? RUN_BEST_STATE " holds that step, and " : "");
    return true;
}

void warn_of_losses(Run *run, bool is_done)
{
    const Metrics *metrics = &run_store(run)->log.metrics;
    const EvalEvent *first = metrics->evals, *best = metrics_best(metrics), *last = metrics_last(metrics);
    Reporter *reporter = run_request(run)->reporter;
    if (metrics_show_overfitting(metrics))
        report_warning(reporter, "overfitting",
                       "the run has overfitted: its held-out loss is %.4f, and was %.4f at step %" PRId64
                       "; use fewer steps, more text or a smaller model",
                       last->valid_full_loss, best->valid_full_loss, best->step);
    if (is_done && metrics_worse_than_start(metrics, last))
        report_warning(reporter, "worse_than_start",
                       "the run ends worse than it began: its held-out loss is %.4f, and was %.4f at step %" PRId64
                       "; try a lower optimizer.lr, fewer steps or more text",
                       last->valid_full_loss, first->valid_full_loss, first->step);
}

void repeat_lasting_warnings(Run *run)
{
    static const char *const lasting[] = {"numerics_version",    "other_tokenizer", "unknown_tokenizer",
                                          "parent_saw_held_out", "better_state",    "poor_state"};
    const cJSON *warning;
    cJSON_ArrayForEach (warning, run_store(run)->log.metrics.warnings) {
        const char *code = json_text(warning, "code"), *message = json_text(warning, "message");
        for (size_t i = 0; code && message && i < LENGTH(lasting); i++)
            if (strcmp(code, lasting[i]) == 0)
                report_warning(run_request(run)->reporter, code, "%s", message);
    }
}

void repeat_logged_warnings(Run *run)
{
    AUTO(metrics_destroy) Metrics metrics = {0};
    if (metrics_read(&metrics, run_store(run)->held.path, &(Error){0}))
        report_warnings(run_request(run)->reporter, metrics.warnings);
}
