#include "trainer/loop/start_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/config/config_keys.h"
#include "trainer/run_folder/run_folder.h"

static Config overlaid(Config base, const Config *changes)
{
    config_overlay(&base, changes);
    return base;
}

/* A config file describes the whole new run, but need not repeat the model. Without one, the recipe is the state's. */
static Config config_after_init(const RunRequest *request, const State *state)
{
    Config base = request->has_config_file ? config_defaults() : state->config;
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "model"))
            key_copy(key, &base, &state->config);
    base.train.nudge = 0;
    base.data.merges[0] = '\0';
    return overlaid(base, request->config);
}

/* The config of a run that has yet to start, and the state that it starts from. */
static bool plan_start(RunPlan *plan, const RunRequest *request, Error *error)
{
    const char *init = request->config->train.init;
    plan->kind = request->resume ? START_BRANCH : init[0] ? START_INIT : START_FRESH;
    plan->config = *request->config;
    if (plan->kind == START_FRESH)
        return true;
    if (!state_open(&plan->from, request->resume ? request->resume : init, error) ||
        (request->resume && !state_require_optimizer(&plan->from, error)))
        return false;
    plan->config = plan->kind == START_INIT ? config_after_init(request, &plan->from.state)
                                            : overlaid(plan->from.state.config, request->config);
    find_moved_paths(&plan->config, &plan->from, plan->kind);
    return true;
}

/* config.json comes before the flags: it has the newest train.steps, and an edit to it must not pass unnoticed. */
static bool plan_resume(RunPlan *plan, const RunRequest *request, const char *folder, Error *error)
{
    const Config *stored = &plan->from.state.config;
    Config saved = *stored;
    char *path = path_join(folder, RUN_CONFIG);
    bool ok = !path_exists(path) || config_read(&saved, path, error);
    free(path);
    plan->kind = START_RESUME;
    plan->config = overlaid(overlaid(*stored, &saved), request->config);
    if (!plan->config.data.merges[0]) /* --data clears it, but the tokenizer stays */
        key_copy(config_key_named("data.merges"), &plan->config, stored);
    return ok;
}

static bool check_parent(const State *own, const RunPlan *first, const RunRequest *request, const char *folder,
                         Error *error)
{
    bool same =
        first->kind == START_BRANCH ? digests_equal(&own->parent_checksum, &first->from.checksum) : !own->parent[0];
    if (same)
        return true;
    error_set(error, ERROR_REFUSED, "%s holds another run, which %s%s", folder,
              own->parent[0] ? "branched from " : "is no branch", own->parent);
    error_append(error, "; choose another --out, or go on with that one by --resume %s", folder);
    return false;
}

/* The state that the first command started from may have gone since, and then the run's own stands in for it. */
static bool source_has_gone(const RunRequest *request, const State *own)
{
    const char *source = request->resume ? request->resume : request->config->train.init;
    const char *recorded = request->resume ? own->parent : own->config.train.init;
    return source[0] && !path_exists(source) && strcmp(path_name(source), path_name(recorded)) == 0;
}

static bool plan_again(RunPlan *plan, const RunRequest *request, const char *folder, Error *error)
{
    const State *own = &plan->from.state;
    plan->kind = START_AGAIN;
    if (source_has_gone(request, own)) {
        plan->config = overlaid(own->config, request->config);
        return true;
    }
    RunPlan first = {0};
    bool ok = plan_start(&first, request, error) && check_parent(own, &first, request, folder, error);
    plan->config = first.config;
    state_close(&first.from);
    return ok;
}

static bool plan_in_place(RunPlan *plan, const RunRequest *request, const char *folder, Error *error)
{
    if (!state_open(&plan->from, folder, error) || !state_require_optimizer(&plan->from, error))
        return false;
    if (plan->from.is_t27s)
        return refusal(error,
                       "%s is a T27S file, which can only be branched from; give --resume that file, and another --out",
                       plan->from.path);
    bool names_itself = request->resume && (paths_are_same_file(request->resume, folder) ||
                                            paths_are_same_file(request->resume, plan->from.path));
    if (!(names_itself ? plan_resume(plan, request, folder, error) : plan_again(plan, request, folder, error)))
        return false;
    find_moved_paths(&plan->config, &plan->from, plan->kind);
    return true;
}

bool run_plan(RunPlan *plan, const RunRequest *request, const char *folder, bool holds_state, Error *error)
{
    *plan = (RunPlan){0};
    if (!(holds_state ? plan_in_place(plan, request, folder, error) : plan_start(plan, request, error)))
        return false;
    /* A changed shape is the better message, where it also breaks a rule between keys. */
    bool finished = config_finish(&plan->config, error);
    return (plan->kind == START_FRESH || check_changes(&plan->config, &plan->from, plan->kind, error)) && finished;
}
