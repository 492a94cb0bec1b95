/* One training step, and its timing. */
#include "base/os/clock.h"
#include "trainer/loop/batch.h"
#include "trainer/loop/run.h"

double run_tok_per_s(const Run *run, Pace pace)
{
    const Config *config = &run->state.config;
    return pace.seconds > 0 ? (double)pace.steps * config->train.batch * config->model.context / pace.seconds : 0;
}

static Pace one_step_on(Pace pace, double seconds)
{
    return (Pace){pace.steps + 1, pace.seconds + seconds};
}

bool run_step(Run *run, StepResult *result, Error *error)
{
    State *state = &run->state;
    uint64_t stream = state->window_stream;
    double began = clock_seconds();
    if (!ranks_agree(run->ranks, draw_windows(&state->config, &run->data.train, &stream, run->windows, error), error) ||
        !ranks_agree(run->ranks, run->engine->step(run->engine, run->windows, state->schedule, result, error), error))
        return false;
    if (result->diverged)
        return true;
    double seconds = clock_seconds() - began;
    run->since_start = one_step_on(run->since_start, seconds);
    run->since_eval = one_step_on(run->since_eval, seconds);

    state->window_stream = stream;
    state->schedule = schedule_next(&state->config.optimizer, state->schedule);
    state->train_loss = result->loss;
    state->lr = result->rate;
    state->grad_norm = result->grad_norm;
    state->flipped_share = result->flipped_share;
    state->tok_per_s = run_tok_per_s(run, run->since_eval);
    state->train_seconds += seconds;
    return true;
}

const State *run_state(const Run *run)
{
    return &run->state;
}

Engine *run_engine(const Run *run)
{
    return run->engine;
}
