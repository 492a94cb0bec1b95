#include "study/run/secrets.h"

#include "base/files.h"
#include "base/url.h"
#include "study/plan/plan_store.h"
#include "trainer/checkpoint/native_format.h"
#include "trainer/run_folder/event_file.h"
#include "trainer/run_folder/run_files.h"

/* A damaged config is left alone, and is reported where it is needed. */
static bool conceal_in_config(const char *path, Error *error)
{
    AUTO_JSON cJSON *config = json_read_file(path, &(Error){0});
    json_conceal_urls(config);
    return !config || json_write_file(path, config, error);
}

/* Reading the events conceals them. */
static bool conceal_in_events(const char *path, Error *error)
{
    return event_file_cut_back(path, event_file_scan, INT64_MAX, error);
}

static void write_concealed(const char *line, FILE *out)
{
    Error message;
    error_set(&message, ERROR_NONE, "%.*s", (int)strcspn(line, "\n"), line);
    error_conceal_urls(&message);
    fprintf(out, "%s\n", message.message);
}

static bool conceal_in_log(const char *path, Error *error)
{
    AUTO_CLOSE FILE *old = fopen(path, "rbe");
    if (!old)
        return true;
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, old) > 0;)
        write_concealed(line, file.stream);
    return atomic_file_commit(&file, error);
}

/* study.json comes last, so that the next start does it all again after a kill. */
bool folder_conceal_urls(const StudyFolder *folder, Plan *plan, Error *error)
{
    AUTO_FREE char *path = path_join(folder->held.path, STUDY_PLAN);
    if (!stored_plan_has_secrets(path))
        return true;
    return folder_visit(folder, STUDY_LOGS "/*.json", conceal_in_config, error) &&
           folder_visit(folder, STUDY_LOGS "/*.log", conceal_in_log, error) &&
           folder_visit(folder, "*/" RUN_CONFIG, conceal_in_config, error) &&
           folder_visit(folder, "*/" RUN_METRICS, conceal_in_events, error) &&
           folder_visit(folder, "*/*.safetensors", native_conceal_urls, error) &&
           stored_plan_conceal_urls(plan, path, error);
}
