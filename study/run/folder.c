/* The study's own folder, and the locks on it. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/paths.h"
#include "base/tree.h"
#include "study/run/phases.h"
#include "trainer/run_folder/run_files.h"
#include "trainer/run_folder/run_folder.h"

static const double FORK_SECONDS = 1, ORPHAN_SECONDS = 120;

/* What a killed study leaves before it has stored its plan does not count. */
bool folder_check_unused(const char *folder, Error *error)
{
    if (path_exists(folder) && !path_is_folder(folder))
        return refusal(error, "%s is a file; give --out a folder", folder);
    DIR *listing = opendir(folder);
    bool ok = true;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && fnmatch(STUDY_PLAN "*", entry->d_name, 0) != 0)
            ok = refusal(error, "%s holds %s and is no study's folder; give --out a new or empty one", folder,
                         entry->d_name);
    if (listing)
        closedir(listing);
    return ok;
}

/* Our children inherit this lock, so it lasts until those of a killed study have saved and gone too. */
static bool outlast_orphans(Study *study, Error *error)
{
    char *logs = path_join(study->folder, STUDY_LOGS);
    bool ok = make_folders(logs, error), noted = false;
    Error held;
    for (double began = clock_seconds(); ok && !run_folder_lock(logs, &study->children_lock, NULL, &held);) {
        double waited = clock_seconds() - began;
        if (waited > ORPHAN_SECONDS) /* perhaps a launcher's daemon has it; each run has a lock of its own too */
            break;
        if (waited > 1 && !noted) {
            report_note(study->reporter, "Waiting for the runs of the last start to stop.");
            noted = true;
        }
        child_pause(waited);
    }
    if (study->children_lock >= 0)
        fcntl(study->children_lock, F_SETFD, 0);
    free(logs);
    return ok;
}

/* A child that a killed study had only just forked holds the lock for a moment more. */
static bool lock_folder(Study *study, Error *error)
{
    for (double began = clock_seconds(); !run_folder_lock(study->name, &study->lock, study->reporter, error);) {
        if (clock_seconds() - began > FORK_SECONDS)
            return false;
        child_pause(clock_seconds() - began);
    }
    return true;
}

bool folder_claim(Study *study, const char *folder, Error *error)
{
    study->lock = study->children_lock = -1;
    study->made_folder = !folder || !path_exists(folder);
    study->name = folder ? copy_text(folder) : run_folder_create_default(error);
    if (!study->name || !make_folders(study->name, error) || !lock_folder(study, error))
        return false;
    study->folder = path_absolute(NULL, study->name);
    char *path = path_join(study->name, STUDY_PLAN);
    study->is_new = !path_exists(path);
    bool ok = plan_store(&study->plan, path, error);
    free(path);
    return ok && outlast_orphans(study, error);
}

bool folder_save_json(const Study *study, const char *name, cJSON *root, Error *error)
{
    char *path = path_join(study->folder, name);
    bool ok = json_write_file(path, root, error);
    free(path);
    cJSON_Delete(root);
    return ok;
}

/* So that the mended study can have the folder. */
void folder_undo(const Study *study)
{
    const char *names[] = {STUDY_LOGS, STUDY_DATA, STUDY_PLAN, RUN_LOCK};
    for (size_t i = 0; i < LENGTH(names); i++) {
        char *path = path_join(study->folder, names[i]);
        remove_tree(path);
        free(path);
    }
    if (study->made_folder)
        rmdir(study->folder);
}

void folder_release(const Study *study)
{
    if (study->name) { /* the locks are set from then on */
        if (study->children_lock >= 0)
            close(study->children_lock);
        if (study->lock >= 0)
            close(study->lock);
    }
}
