#include "trainer/loop/run_store.h"

#include <math.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/paths.h"
#include "trainer/checkpoint/saved_model.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/run_folder/kept_states.h"
#include "trainer/run_folder/run_folder.h"

/* As when the user keeps the config in the run's folder: filling in its defaults then loses nothing. */
static bool config_file_says(const char *path, const Config *config)
{
    Config found;
    Error unreadable;
    if (!config_read(&found, path, &unreadable) || !config_finish(&found, &unreadable))
        return false;
    cJSON *differences = config_differences(&found, config);
    bool same = !differences->child;
    cJSON_Delete(differences);
    return same;
}

bool run_store_check_unused(const char *folder, const Config *config, Error *error)
{
    static const char *const names[] = {RUN_STATE, RUN_BEST_STATE, RUN_METRICS, RUN_TRACE, RUN_PLOT};
    if (path_exists(folder) && !path_is_folder(folder))
        return refusal(error, "%s is a file; --out names the run's folder", folder);
    for (size_t i = 0; i < LENGTH(names); i++)
        if (run_folder_has(folder, names[i]))
            return refusal(error, "%s holds another run's %s; choose another --out", folder, names[i]);
    char *path = path_join(folder, RUN_CONFIG);
    bool ok = !path_exists(path) || config_file_says(path, config) ||
              refusal(error, "%s holds a " RUN_CONFIG " that is not this run's; choose another --out", folder);
    free(path);
    return ok;
}

static bool save_as(Run *run, const char *name, Error *error)
{
    char *path = path_join(run->folder, name);
    bool ok = state_save(&run->state, run->engine, path, error);
    free(path);
    return ok;
}

/* The run's own files would become part of its text, and then it could never be resumed. */
static bool check_outside_source(const char *folder, const char *key, const char *source, Error *error)
{
    return !source_is_path(source) || !path_is_folder(source) || !path_is_visible_in(folder, source) ||
           refusal(error,
                   "%s lies within %s (%s), where the run's files would be read as text; choose an --out elsewhere",
                   folder, key, source);
}

static bool claim_new_folder(Run *run, Error *error)
{
    const Config *config = &run->state.config;
    const char *place = run->folder ? run->folder : DEFAULT_RUNS;
    if (!check_outside_source(place, "data.train", config->data.train, error) ||
        !check_outside_source(place, "data.valid", config->data.valid, error))
        return false;
    if (!run->folder)
        run->folder = run_folder_create_default(error);
    /* Checked again, since another process may have come by while the data was being prepared. */
    return run->folder && make_folders(run->folder, error) &&
           run_folder_lock(run->folder, &run->lock, run->reporter, error) &&
           run_store_check_unused(run->folder, config, error);
}

static bool write_config(const Run *run, Error *error)
{
    char *path = path_join(run->folder, RUN_CONFIG);
    cJSON *config = config_to_json(&run->state.config);
    bool ok = json_write_file(path, config, error);
    cJSON_Delete(config);
    free(path);
    return ok;
}

bool run_store_open(Run *run, Error *error)
{
    if (run->is_new && !claim_new_folder(run, error))
        return false;
    run_folder_remove_partials(run->folder);
    char *absolute = path_absolute(NULL, run->folder);
    snprintf(run->state.folder, sizeof run->state.folder, "%s", absolute);
    free(absolute);
    run->saved_step = run->state.schedule.step;
    run->saved_at = clock_seconds();
    return (run_folder_has(run->folder, RUN_STATE) || save_as(run, RUN_STATE, error)) && write_config(run, error) &&
           run_log_open(&run->log, run->folder, run->state.schedule.step, error);
}

bool run_store_save(Run *run, Error *error)
{
    int keep = run->state.config.checkpoint.keep;
    bool keeps_previous = keep > 0 && run->saved_step > 0; /* step 0 can be had again from the config */
    if (!run_log_sync(&run->log, error) ||
        (keeps_previous && !run_folder_keep_state(run->folder, run->saved_step, error)) ||
        !save_as(run, RUN_STATE, error))
        return false;
    run->saved_step = run->state.schedule.step;
    run->saved_at = clock_seconds();
    run_folder_prune_states(run->folder, run->saved_step, keep);
    return true;
}

bool run_store_save_best(Run *run, Error *error)
{
    return save_as(run, RUN_BEST_STATE, error);
}

static double held_out_loss_of(const StateFile *file, Run *run, const atomic_int *stop)
{
    const Config *config = &run->state.config;
    Error ignored;
    Engine *engine = state_check_shape(file, config, &ignored) ? engine_for(config, MODEL_WEIGHTS, &ignored) : NULL;
    if (!engine)
        return INFINITY;
    bool scored = state_load(file, engine, 1, &ignored) &&
                  evaluate(&run->evaluation, engine, &run->data.valid, NULL, stop, &ignored) &&
                  run->evaluation.complete;
    engine->destroy(engine);
    return scored && isfinite(run->evaluation.full_loss) ? run->evaluation.full_loss : INFINITY;
}

double run_store_unlogged_best_loss(Run *run, const atomic_int *stop)
{
    char *path = path_join(run->folder, RUN_BEST_STATE);
    StateFile file = {0};
    Error absent;
    bool unlogged = run->state.config.checkpoint.best && state_open(&file, path, &absent) &&
                    !metrics_at(&run->log.metrics, file.state.schedule.step);
    double loss = unlogged ? held_out_loss_of(&file, run, stop) : INFINITY;
    state_close(&file);
    free(path);
    return loss;
}
