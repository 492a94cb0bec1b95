#include "trainer/run_folder/kept_states.h"

#include <dirent.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "trainer/run_folder/run_folder.h"

#define KEPT_NAME RUN_KEPT_PREFIX "%" PRId64 ".safetensors"

typedef struct {
    int64_t *steps; /* newest first; the caller frees it */
    size_t count;
} KeptStates;

/* The step in an earlier state's name, or -1 for any other name. */
static int64_t kept_step(const char *name)
{
    if (strncmp(name, RUN_KEPT_PREFIX, strlen(RUN_KEPT_PREFIX)) != 0)
        return -1;
    int64_t step = strtoll(name + strlen(RUN_KEPT_PREFIX), NULL, 10);
    char ours[64];
    snprintf(ours, sizeof ours, KEPT_NAME, step);
    return strcmp(name, ours) == 0 ? step : -1;
}

static int newest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a < b) - (a > b);
}

static KeptStates list_kept_states(const char *folder)
{
    KeptStates kept = {.steps = allocate(1, sizeof(int64_t))};
    DIR *listing = opendir(folder);
    if (!listing)
        return kept;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (kept_step(entry->d_name) >= 0) {
            kept.steps = reallocate(kept.steps, kept.count + 1, sizeof(int64_t));
            kept.steps[kept.count++] = kept_step(entry->d_name);
        }
    closedir(listing);
    qsort(kept.steps, kept.count, sizeof(int64_t), newest_first);
    return kept;
}

char *run_folder_kept_state(const char *folder, int64_t step)
{
    char name[64];
    snprintf(name, sizeof name, KEPT_NAME, step);
    return path_join(folder, name);
}

static char *newest_kept_state(const char *folder, int64_t before)
{
    KeptStates kept = list_kept_states(folder);
    AUTO_FREE int64_t *steps = kept.steps;
    for (size_t i = 0; i < kept.count; i++)
        if (steps[i] < before)
            return run_folder_kept_state(folder, steps[i]);
    return NULL;
}

char *run_folder_newest_state(const char *folder)
{
    return run_folder_has(folder, RUN_STATE) ? path_join(folder, RUN_STATE) : newest_kept_state(folder, INT64_MAX);
}

static void add_if_there(cJSON *paths, char *path)
{
    if (path_exists(path))
        cJSON_AddItemToArray(paths, cJSON_CreateString(path));
    free(path);
}

cJSON *run_folder_state_paths(const char *folder)
{
    cJSON *paths = cJSON_CreateArray();
    KeptStates kept = list_kept_states(folder);
    add_if_there(paths, path_join(folder, RUN_STATE));
    for (size_t i = 0; i < kept.count; i++)
        add_if_there(paths, run_folder_kept_state(folder, kept.steps[i]));
    add_if_there(paths, path_join(folder, RUN_BEST_STATE));
    free(kept.steps);
    return paths;
}

void run_folder_suggest_best_state(const char *folder, Error *error)
{
    AUTO_FREE char *best = path_join(folder, RUN_BEST_STATE);
    if (path_exists(best))
        error_append(error,
                     "; the run's best state is kept: name %s to use it, or go on from it with --resume %s --out NEW",
                     best, best);
}

void run_folder_suggest_earlier_state(const char *damaged_path, Error *error)
{
    const char *name = path_name(damaged_path);
    AUTO_FREE char *folder = path_folder(damaged_path);
    AUTO_FREE char *earlier = newest_kept_state(folder, strcmp(name, RUN_STATE) == 0 ? INT64_MAX : kept_step(name));
    AUTO_FREE char *alias = NULL; /* a save that failed leaves the damaged file with a second name */
    if (earlier && paths_are_same_file(earlier, damaged_path)) {
        alias = earlier;
        earlier = newest_kept_state(folder, kept_step(path_name(alias)));
    }
    if (earlier && path_exists(damaged_path))
        error_append(error, "; the earlier state %s is kept: move %s%s%s away, and the run goes on from that one",
                     earlier, name, alias ? " and " : "", alias ? path_name(alias) : "");
    if (path_exists(damaged_path) && (strcmp(name, RUN_STATE) == 0 || kept_step(name) >= 0))
        run_folder_suggest_best_state(folder, error);
}

bool run_folder_keep_state(const char *folder, int64_t step, Error *error)
{
    AUTO_FREE char *newest = path_join(folder, RUN_STATE);
    AUTO_FREE char *kept = run_folder_kept_state(folder, step);
    if (!path_exists(newest) || link(newest, kept) == 0 || paths_are_same_file(newest, kept))
        return true;
    return copy_file(newest, kept, error); /* this file system has no hard links */
}

void run_folder_prune_states(const char *folder, int64_t newest_step, int keep)
{
    KeptStates kept = list_kept_states(folder);
    for (size_t i = 0; i < kept.count; i++)
        if (kept.steps[i] < newest_step && keep-- <= 0) {
            AUTO_FREE char *path = run_folder_kept_state(folder, kept.steps[i]);
            unlink(path);
        }
    free(kept.steps);
}
