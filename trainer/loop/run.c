/* From a request to a run that is ready for its next step. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "trainer/checkpoint/saved_model.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/config/config_keys.h"
#include "trainer/loop/batch.h"
#include "trainer/loop/rank_checks.h"
#include "trainer/loop/start_plan.h"
#include "trainer/loop/run_store.h"
#include "trainer/run_folder/kept_states.h"
#include "trainer/run_folder/run_folder.h"

static bool names_data(const Config *config)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "data") && key_is_given(key, config))
            return true;
    return false;
}

/* A process that was killed after its last save still owes the log its end. */
static bool has_finished(const char *folder, int64_t step, int64_t steps)
{
    if (step != steps)
        return step > steps;
    Metrics metrics;
    Error unreadable;
    if (!metrics_read(&metrics, folder, &unreadable))
        return false;
    bool ended = strcmp(metrics_status(&metrics), "done") == 0 && event_step(metrics.end) == step;
    metrics_destroy(&metrics);
    return ended;
}

static bool open_data(Run *run, const RunPlan *plan, Error *error)
{
    if (plan->kind != START_FRESH)
        return open_data_after(&run->data, &plan->config, &plan->from, plan->kind, run->reporter, error);
    DatasetRequest request = config_dataset_request(&plan->config);
    return dataset_open(&run->data, &request, run->reporter, error);
}

static bool prepare_windows(Run *run, const Config *config, Error *error)
{
    run->windows = allocate_windows(config, &run->data.train, error);
    WindowGrid held_out;
    return run->windows &&
           spread_windows(&held_out, &run->data.valid, config_eval_context(config), (size_t)config->eval.windows,
                          error) &&
           evaluation_create(&run->evaluation, held_out, error);
}

static void record_parent(State *state, const RunRequest *request, const StateFile *parent)
{
    char *path = path_absolute(NULL, request->resume);
    snprintf(state->parent, sizeof state->parent, "%s", path);
    state->parent_checksum = parent->checksum;
    free(path);
    if (parent->is_t27s && state->schedule.step > 0)
        state->lr = schedule_rate(&state->config.optimizer, state->schedule.step - 1);
    if (!parent->is_t27s && state->config.train.seed != parent->state.config.train.seed)
        state->window_stream = first_window_stream(state->config.train.seed);
}

static bool take_over_state(Run *run, const RunRequest *request, const RunPlan *plan, Error *error)
{
    const StateFile *from = &plan->from;
    run->state = from->state;
    run->state.config = plan->config;
    run->state.numerics_version = NUMERICS_VERSION;
    run->changes = from->is_t27s ? NULL : config_differences(&from->state.config, &plan->config);
    if (plan->kind == START_BRANCH)
        record_parent(&run->state, request, from);
    if (from->state.numerics_version != NUMERICS_VERSION)
        report_note(run->reporter,
                    "warning: %s was computed by numerics version %" PRId64
                    " and this is %d, so the bits from here on will differ from an unbroken run's",
                    from->path, from->state.numerics_version, NUMERICS_VERSION);
    return state_load(from, run->engine, TENSOR_GROUPS, error);
}

static bool set_up_state(Run *run, const RunRequest *request, const RunPlan *plan, Error *error)
{
    bool ok = true;
    run->state = state_at_start(&plan->config);
    if (plan->kind == START_FRESH)
        run->engine->initialize(run->engine, plan->config.train.seed, plan->config.train.nudge);
    else if (plan->kind == START_INIT)
        ok = state_load(&plan->from, run->engine, 1, error);
    else
        ok = take_over_state(run, request, plan, error);
    run->state.tokenizer = run->data.tokenizer;
    run->state.train_sha256 = run->data.train.digest;
    run->state.valid_sha256 = run->data.valid.digest;
    return ok;
}

static bool check_shards(const Config *config, int ranks, Error *error)
{
    return config->train.shards % ranks == 0 ||
           refusal(error,
                   "%d ranks cannot share train.shards (%d) evenly; start a number of ranks that divides it, or give a "
                   "new run or a branch --set train.shards=%d",
                   ranks, config->train.shards, ranks);
}

static bool follow_plan(Run *run, const RunRequest *request, const RunPlan *plan, Error *error)
{
    int64_t step = plan->from.state.schedule.step, steps = plan->config.train.steps;
    if (!run->is_new && ranks_own(run->ranks) == 0 && has_finished(run->folder, step, steps)) {
        run->is_finished = true;
        run->state = state_at_start(&plan->config);
        run->state.schedule = plan->from.state.schedule;
        return (plan->kind == START_RESUME && !names_data(request->config)) || open_data(run, plan, error);
    }
    if (plan->kind == START_BRANCH && step > steps)
        return refusal(error,
                       "%s is at step %" PRId64 ", past train.steps (%" PRId64 "); raise it with --set train.steps=N",
                       plan->from.path, step, steps);
    if (run->is_new && run->folder && !run_store_check_unused(run->folder, &plan->config, error))
        return false;
    if (!check_shards(&plan->config, ranks_count(run->ranks), error))
        return false;
    /* The engine comes first, so that too large a shape is refused before any text is fetched or encoded. */
    run->engine = engine_on_ranks(&plan->config, run->ranks, error);
    return run->engine && open_data(run, plan, error) && prepare_windows(run, &plan->config, error) &&
           set_up_state(run, request, plan, error);
}

static bool prepare(Run *run, const RunRequest *request, Error *error)
{
    char *own_state = run->folder ? run_folder_newest_state(run->folder) : NULL;
    run->is_new = !own_state;
    free(own_state);

    RunPlan plan = {0};
    bool locks = !run->is_new && ranks_own(run->ranks) == 0;
    bool ok = (!locks || run_folder_lock(run->folder, &run->lock, run->reporter, error)) &&
              run_plan(&plan, request, run->folder, !run->is_new, error) && follow_plan(run, request, &plan, error);
    state_close(&plan.from);
    return ok;
}

/* Rank 0 goes first, so that the others read under its lock, and find in a shared cache what it has fetched. */
static bool prepare_on_ranks(Run *run, const RunRequest *request, Error *error)
{
    const Ranks *ranks = run->ranks;
    if (!ranks_agree(ranks, ranks->own > 0 || prepare(run, request, error), error))
        return false;
    run->is_finished = ranks_highest(ranks, run->is_finished);
    return run->is_finished || (ranks_agree(ranks, ranks->own == 0 || prepare(run, request, error), error) &&
                                run_check_ranks_alike(run, error));
}

Run *run_open(const RunRequest *request, Error *error)
{
    const char *folder = request->out                                         ? request->out
                         : request->resume && path_is_folder(request->resume) ? request->resume
                                                                              : NULL;
    Run *run = allocate(1, sizeof *run);
    *run = (Run){.folder = folder ? copy_text(folder) : NULL,
                 .lock = -1,
                 .ranks = request->ranks,
                 .reporter = request->reporter,
                 .trace_steps = request->trace_steps};
    if (run->ranks ? prepare_on_ranks(run, request, error) : prepare(run, request, error))
        return run;
    run_close(run);
    return NULL;
}

Run *run_open_apart(const RunRequest *request, Error *error)
{
    RunRequest apart = *request;
    char *state = NULL;
    if (request->resume && path_is_folder(request->resume)) {
        state = run_folder_newest_state(request->resume);
        apart.resume = state = state ? state : path_join(request->resume, RUN_STATE);
    }
    apart.out = NULL;
    Run *run = run_open(&apart, error);
    free(state);
    return run;
}

void run_close(Run *run)
{
    run_log_close(&run->log);
    evaluation_destroy(&run->evaluation);
    dataset_close(&run->data);
    if (run->engine)
        run->engine->destroy(run->engine);
    if (run->lock >= 0)
        close(run->lock);
    cJSON_Delete(run->changes);
    free(run->windows);
    free(run->folder);
    free(run);
}
