#include "trainer/checkpoint/state_choice.h"

#include <inttypes.h>

#include "base/paths.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/run_folder/overfitting.h"
#include "trainer/run_folder/run_files.h"

typedef struct {
    char *fault;    /* what is wrong with the last state, or NULL */
    bool untrained; /* that is the fault */
    StateFile best; /* open if there is a fault, and the folder has a sound state that is better */
} LastStateReview;

static void review_destroy(LastStateReview *review)
{
    free(review->fault);
    state_close(&review->best);
}

static char *describe_fault(const Metrics *metrics, int64_t step)
{
    const EvalEvent *eval = metrics_up_to(metrics, step), *best = metrics_best(metrics);
    if (metrics_clearly_past_best(metrics, step))
        return format_text("the last state, of step %" PRId64
                           ", is clearly worse than the run's best: the held-out loss was %.4f at step %" PRId64
                           ", and %.4f at step %" PRId64,
                           step, eval->valid_full_loss, eval->step, best->valid_full_loss, best->step);
    if (!metrics_at(metrics, step) && strcmp(metrics_status(metrics), "diverged") == 0)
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
    AUTO(metrics_destroy) Metrics metrics = {0};
    Error absent;
    if (!metrics_read(&metrics, folder, &absent)) /* a run that was killed just after its first save has no log */
        metrics.step_0_counts = config->train.init[0] || config->train.steps == 0;

    review.untrained = !metrics_may_be_best(&metrics, step);
    review.fault = review.untrained ? copy_text("the last state is that of step 0, which is untrained")
                                    : describe_fault(&metrics, step);
    AUTO_FREE char *best = path_join(folder, RUN_BEST_STATE);
    if (review.fault && state_open(&review.best, best, &absent) &&
        !is_better(&metrics, review.best.state.schedule.step, step))
        state_close(&review.best);
    return review;
}

static void warn_of_fault(const LastStateReview *review, const char *folder, Reporter *reporter)
{
    if (review->best.path)
        report_warning(reporter, "better_state", "%s: %s; name %s for the best state, of step %" PRId64, folder,
                       review->fault, review->best.path, review->best.state.schedule.step);
    else if (review->fault)
        report_warning(reporter, "poor_state", "%s: %s; no better state is kept", folder, review->fault);
}

void warn_of_better_state(const StateFile *last, const char *path, Reporter *reporter)
{
    AUTO(review_destroy) LastStateReview review = review_last_state(last, path);
    warn_of_fault(&review, path, reporter);
}

bool state_open_to_use(StateFile *file, const char *path, const Config *stated, bool take_last, Reporter *reporter,
                       Error *error)
{
    if (!state_open_with(file, path, stated, error))
        return false;
    AUTO(review_destroy) LastStateReview review = review_last_state(file, path);
    if (take_last || (!review.best.path && !review.untrained)) {
        warn_of_fault(&review, path, reporter);
        return true;
    }
    state_close(file);
    if (!review.best.path)
        return refusal(
            error,
            "%s: %s, and the run saved no trained one; train on with --resume %s, or add --last to take it anyway",
            path, review.fault, path);
    report_warning(reporter, "best_state_taken",
                   "%s: %s; taking " RUN_BEST_STATE ", of step %" PRId64 ", and --last would take the last", path,
                   review.fault, review.best.state.schedule.step);
    *file = review.best;
    review.best = (StateFile){0};
    return true;
}
