#include "trainer/run_folder/overfitting.h"

#include <math.h>

enum { OVERFIT_EVALS = 3 };
static const double OVERFIT_MARGIN = 1.01;

bool metrics_show_overfitting(const Metrics *metrics)
{
    const EvalEvent *best = metrics_best(metrics), *last = metrics_last(metrics);
    if (!best || last - best < OVERFIT_EVALS)
        return false;
    double train_loss = 0;
    for (const EvalEvent *eval = last; eval > last - OVERFIT_EVALS; eval--) {
        if (eval->valid_full_loss <= OVERFIT_MARGIN * best->valid_full_loss)
            return false;
        train_loss += eval->train_loss / OVERFIT_EVALS;
    }
    return train_loss < fmin(best->train_loss, best->valid_full_loss);
}

bool metrics_clearly_past_best(const Metrics *metrics, int64_t step)
{
    const EvalEvent *best = metrics_best(metrics), *eval = metrics_up_to(metrics, step);
    return best && eval && eval->valid_full_loss > OVERFIT_MARGIN * best->valid_full_loss;
}

bool metrics_worse_than_start(const Metrics *metrics, const EvalEvent *eval)
{
    if (!eval)
        return false;
    const EvalEvent *first = metrics->evals;
    double margin = metrics_may_be_best(metrics, first->step) ? OVERFIT_MARGIN : 1;
    return eval->valid_full_loss > margin * first->valid_full_loss;
}
