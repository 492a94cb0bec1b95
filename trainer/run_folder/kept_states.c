#include "trainer/run_folder/kept_states.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "trainer/run_folder/run_folder.h"

#define KEPT_NAME RUN_KEPT_PREFIX "%" PRId64 ".safetensors"

/* -1 unless `name` is exactly what we would call an earlier state. */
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

KeptStates run_folder_kept_states(const char *folder)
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

char *kept_state_path(const char *folder, int64_t step)
{
    char name[64];
    snprintf(name, sizeof name, KEPT_NAME, step);
    return path_join(folder, name);
}

static char *newest_kept_state(const char *folder, int64_t before)
{
    KeptStates kept = run_folder_kept_states(folder);
    char *path = NULL;
    for (size_t i = 0; !path && i < kept.count; i++)
        if (kept.steps[i] < before)
            path = kept_state_path(folder, kept.steps[i]);
    free(kept.steps);
    return path;
}

char *run_folder_newest_state(const char *folder)
{
    return run_folder_has(folder, RUN_STATE) ? path_join(folder, RUN_STATE) : newest_kept_state(folder, INT64_MAX);
}

void run_folder_suggest_earlier_state(const char *damaged_path, Error *error)
{
    const char *name = path_name(damaged_path);
    char *folder = path_folder(damaged_path);
    char *earlier = newest_kept_state(folder, strcmp(name, RUN_STATE) == 0 ? INT64_MAX : kept_step(name));
    char *alias = earlier && paths_are_same_file(earlier, damaged_path) ? earlier : NULL; /* from a save that failed */
    if (alias)
        earlier = newest_kept_state(folder, kept_step(path_name(alias)));
    if (earlier && path_exists(damaged_path))
        error_append(error, "; the earlier state %s is kept: move %s%s%s away, and the run goes on from that one",
                     earlier, name, alias ? " and " : "", alias ? path_name(alias) : "");
    free(alias);
    free(earlier);
    free(folder);
}

/* The copy is for file systems that have no hard links. */
bool run_folder_keep_state(const char *folder, int64_t step, Error *error)
{
    char *newest = path_join(folder, RUN_STATE), *kept = kept_state_path(folder, step);
    bool ok = !path_exists(newest) || link(newest, kept) == 0 || paths_are_same_file(newest, kept) ||
              copy_file(newest, kept, error);
    free(newest);
    free(kept);
    return ok;
}

void run_folder_prune_states(const char *folder, int64_t newest_step, int keep)
{
    KeptStates kept = run_folder_kept_states(folder);
    for (size_t i = 0; i < kept.count; i++)
        if (kept.steps[i] < newest_step && keep-- <= 0) {
            char *path = kept_state_path(folder, kept.steps[i]);
            unlink(path);
            free(path);
        }
    free(kept.steps);
}
