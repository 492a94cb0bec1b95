/* The training loop: evaluate, save, step. */
#include <inttypes.h>
#include <math.h>

#include "base/os/clock.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/loop/rank_checks.h"
#include "trainer/loop/events.h"
#include "trainer/loop/run_ranks.h"
#include "trainer/loop/run_store.h"
#include "trainer/loop/run_trace.h"

/* A function that returns false has set the error, and also `diverged` if that was the cause. */
typedef struct {
    Run *run;
    RunControl *control;
    Error *error;
    bool diverged;
    double unlogged_best_loss;
    int64_t asked_step; /* of the last request to save */
    double asked_at;
} Loop;

static bool diverge(Loop *loop, int64_t step, const char *what, const char *name)
{
    loop->diverged = true;
    return failure(loop->error,
                   "%s diverged at step %" PRId64 ": %s%s is not finite; the state of step %" PRId64
                   " is kept. Try a lower optimizer.lr or a longer optimizer.warmup, with a new --out",
                   loop->run->folder, step, what, name, loop->run->saved_step);
}

/* A finite gradient can still make an update that is not. */
static bool check_tensors(Loop *loop)
{
    TensorName culprit;
    return tensors_are_finite(loop->run->engine, TENSOR_GROUPS, &culprit) ||
           diverge(loop, loop->run->state.schedule.step, "", culprit.text);
}

static bool owes_evaluation(const Run *run)
{
    const Config *config = &run->state.config;
    int64_t step = run->state.schedule.step;
    return (step % config->eval.every == 0 || step == config->train.steps) && !metrics_at(&run->log.metrics, step);
}

/* The best state is saved before its event is logged, so that a kill in between only repeats the evaluation. */
static bool evaluate_if_due(Loop *loop)
{
    Run *run = loop->run;
    const Evaluation *result = &run->evaluation;
    if (!owes_evaluation(run))
        return true;
    run_order(run, ORDER_EVALUATE, loop->control);
    if (!run_check_ranks_still_alike(run, loop->error) ||
        !evaluate(&run->evaluation, run->engine, &run->data.valid, run->data.tokenizer, &loop->control->stop, loop->error))
        return false;
    if (!result->complete)
        return true;
    if (!isfinite(result->full_loss))
        return check_tensors(loop) && diverge(loop, run->state.schedule.step, "the held-out loss", "");
    const EvalEvent *best = metrics_best(&run->log.metrics);
    bool keeps = run->state.config.checkpoint.best && result->full_loss <= loop->unlogged_best_loss &&
                 (!best || result->full_loss < best->valid_full_loss);
    if (keeps && !(check_tensors(loop) && run_store_save_best(run, loop->error)))
        return false;
    run->since_eval = (Pace){0};
    return run_announce_eval(run, loop->error);
}

/* mpirun passes one signal on to every rank, and the copies reach rank 0 in different steps. */
static bool asked_to_save(Loop *loop)
{
    if (!atomic_exchange(&loop->control->save, 0))
        return false;
    int64_t step = loop->run->state.schedule.step;
    double now = clock_seconds();
    if (loop->run->ranks && (step == loop->asked_step + 1 || now - loop->asked_at < 1))
        return false;
    loop->asked_step = step;
    loop->asked_at = now;
    return true;
}

static bool save_if_due(Loop *loop, bool stopping)
{
    Run *run = loop->run;
    const Config *config = &run->state.config;
    int64_t step = run->state.schedule.step;
    bool asked = asked_to_save(loop);
    bool due = stopping || asked || step % config->checkpoint.every == 0 ||
               clock_seconds() - run->saved_at >= config->checkpoint.seconds;
    if (due && step != run->saved_step && !(check_tensors(loop) && run_store_save(run, loop->error)))
        return false;
    if (asked)
        report_note(run->reporter, "saved at step %" PRId64, step);
    return true;
}

static bool take_step(Loop *loop)
{
    Run *run = loop->run;
    int64_t step = run->state.schedule.step + 1;
    StepResult result;
    run_order(run, ORDER_STEP, loop->control);
    if (!run_step_into_trace_file(run, &result, loop->error))
        return false;
    if (!result.diverged)
        return true;
    if (!check_tensors(loop))
        return false;
    if (result.bad_tensor >= 0)
        return diverge(loop, step, "the gradient of ", run->engine->layout.tensors[result.bad_tensor].name);
    return diverge(loop, step, isfinite(result.loss) ? "the gradient's norm" : "the loss", "");
}

static RunOutcome train(Loop *loop)
{
    Run *run = loop->run;
    int64_t steps = run->state.config.train.steps;
    loop->unlogged_best_loss = run_store_unlogged_best_loss(run, &loop->control->stop);
    while (evaluate_if_due(loop)) {
        int64_t step = run->state.schedule.step;
        bool stopping = step == steps || loop->control->stop;
        if (!save_if_due(loop, stopping))
            break;
        if (stopping)
            return step == steps && !owes_evaluation(run) ? RUN_DONE : RUN_INTERRUPTED;
        report_progress(run->reporter, "training", (double)step, (double)steps);
        if (!take_step(loop))
            break;
    }
    return loop->diverged ? RUN_DIVERGED : RUN_FAILED;
}

static RunOutcome lead(Run *run, RunControl *control, Error *error)
{
    double steps = (double)run->state.config.train.steps;
    if (run->is_finished) {
        report_note(run->reporter,
                    "%s is already at step %" PRId64
                    ", so there is nothing to do; to go on, set train.steps above %" PRId64,
                    run->folder, run->state.schedule.step, run->state.schedule.step);
        return RUN_DONE;
    }
    if (!run_store_open(run, error) || !run_announce_start(run, error) || !run_trace_file_open(run, error))
        return RUN_FAILED;
    RunOutcome outcome =
        train(&(Loop){.run = run, .control = control, .error = error, .asked_step = INT64_MIN, .asked_at = -INFINITY});
    if (steps > 0)
        report_progress(run->reporter, "training", steps, steps);
    return outcome != RUN_FAILED && run_announce_end(run, outcome, error) ? outcome : RUN_FAILED;
}

RunOutcome run_train(Run *run, RunControl *control, Error *error)
{
    if (ranks_own(run->ranks) > 0) {
        run_follow(run, control);
        return RUN_DONE;
    }
    RunOutcome outcome = lead(run, control, error);
    run_order(run, ORDER_END, control);
    return outcome;
}
