#include "trainer/checkpoint/state_choice.h"

#include <inttypes.h>

#include "base/paths.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/run_folder/overfitting.h"
#include "trainer/run_folder/run_files.h"

typedef struct {
    Metrics metrics;
    char *fault;    /* why the last state may be worse than the best, or NULL */
    bool untrained; /* that is the fault */
    StateFile best; /* open if there is a fault, and the folder has a sound state that is better */
    bool best_is_damaged;
} LastStateReview;

static void review_destroy(LastStateReview *review)
{
    metrics_destroy(&review->metrics);
    free(review->fault);
    state_close(&review->best);
}

static char *describe_fault(const Metrics *metrics, int64_t step)
{
    const EvalEvent *eval = metrics_up_to(metrics, step), *best = metrics_best(metrics);
    bool diverged = strcmp(metrics_status(metrics), "diverged") == 0;
    if (!metrics_may_be_best(metrics, step))
        return format_text("the %slast state is that of step 0, which is untrained",
                           diverged ? "run diverged, and its " : "");
    if (metrics_clearly_past_best(metrics, step))
        return format_text("the last state, of step %" PRId64
                           ", is clearly worse than the run's best: the held-out loss was %.4f at step %" PRId64
                           ", and %.4f at step %" PRId64,
                           step, eval->valid_full_loss, eval->step, best->valid_full_loss, best->step);
    if (diverged && !metrics_at(metrics, step))
        return format_text("the last state, of step %" PRId64 ", was not evaluated, and the run then diverged", step);
    return NULL;
}

/* A best state that the log lacks was saved just before a kill, and was better than all that the log has. One that the
 * log has may be stale, if checkpoint.best was turned off later. */
static bool is_better(const Metrics *metrics, int64_t best_step, int64_t last_step)
{
    const EvalEvent *best = metrics_at(metrics, best_step), *last = metrics_at(metrics, last_step);
    if (best_step == last_step || !metrics_may_be_best(metrics, best_step))
        return false;
    return !best || !last || !metrics_may_be_best(metrics, last_step) || best->valid_full_loss < last->valid_full_loss;
}

static LastStateReview review_last_state(const StateFile *last, const char *folder)
{
    LastStateReview review = {0};
    if (!path_is_folder(folder) || !last->has_config || last->weights_only)
        return review;
    const Config *config = &last->state.config;
    int64_t step = last->state.schedule.step;
    Error ignored;
    bool has_log = metrics_read(&review.metrics, folder, &ignored);
    if (!has_log) /* the run was killed just after its first save, or only its states were copied */
        review.metrics.step_0_counts = config->train.init[0] || config->train.steps == 0;
    review.untrained = !metrics_may_be_best(&review.metrics, step);
    review.fault = describe_fault(&review.metrics, step);
    if (!review.fault && has_log)
        return review;

    AUTO_FREE char *path = path_join(folder, RUN_BEST_STATE);
    StateFile *best = &review.best;
    if (!state_open(best, path, &ignored))
        review.best_is_damaged = path_exists(path);
    else if (best->weights_only || !is_better(&review.metrics, best->state.schedule.step, step))
        state_close(best);
    if (!review.fault && best->path)
        review.fault = format_text("there is no " RUN_METRICS " to show that the last state, of step %" PRId64
                                   ", is as good as the best",
                                   step);
    return review;
}

/* Even a run's best state may be worse than none, as after a rate that was far too high. */
static void warn_if_ruined(const LastStateReview *review, const StateFile *taken, const char *folder,
                           Reporter *reporter)
{
    const Metrics *metrics = &review->metrics;
    const EvalEvent *first = metrics->evals, *eval = metrics_up_to(metrics, taken->state.schedule.step);
    if (first && metrics_worse_than_start(metrics, eval))
        report_warning(reporter, "poor_state",
                       "%s: this model is worse than the run began: its held-out loss is %.4f at step %" PRId64
                       ", and was %.4f at step %" PRId64,
                       folder, eval->valid_full_loss, eval->step, first->valid_full_loss, first->step);
}

static void warn_of_last_state(const LastStateReview *review, const StateFile *last, const char *folder,
                               Reporter *reporter)
{
    if (review->best.path)
        report_warning(reporter, "better_state", "%s: %s; name %s for the best state, of step %" PRId64, folder,
                       review->fault, review->best.path, review->best.state.schedule.step);
    else if (review->fault)
        report_warning(reporter, "poor_state", "%s: %s; %s", folder, review->fault,
                       review->best_is_damaged ? RUN_BEST_STATE " is damaged" : "no better state is kept");
    else
        warn_if_ruined(review, last, folder, reporter);
}

void warn_of_better_state(const StateFile *last, const char *path, Reporter *reporter)
{
    AUTO(review_destroy) LastStateReview review = review_last_state(last, path);
    warn_of_last_state(&review, last, path, reporter);
}

bool state_open_to_use(StateFile *file, const char *path, const Config *stated, bool take_last, Reporter *reporter,
                       Error *error)
{
    if (!state_open_with(file, path, stated, error))
        return false;
    AUTO(review_destroy) LastStateReview review = review_last_state(file, path);
    if (take_last || (!review.best.path && !review.untrained)) {
        warn_of_last_state(&review, file, path, reporter);
        return true;
    }
    state_close(file);
    if (!review.best.path)
        return refusal(error, "%s: %s, and no trained state is kept; train first, or add --last to take it anyway",
                       path, review.fault);
    *file = review.best;
    review.best = (StateFile){0};
    int64_t step = file->state.schedule.step;
    report_warning(reporter, "best_state_taken",
                   "%s: %s; taking " RUN_BEST_STATE ", of step %" PRId64 "%s, and --last would take the last", path,
                   review.fault, step, step == 0 ? " (the weights that the run started from)" : "");
    warn_if_ruined(&review, file, path, reporter);
    return true;
}
