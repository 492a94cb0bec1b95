#include "trainer/checkpoint/stored_secrets.h"

#include "base/files.h"
#include "base/url.h"
#include "data/fetch/url_source.h"
#include "trainer/checkpoint/native_format.h"
#include "trainer/run_folder/event_file.h"
#include "trainer/run_folder/kept_states.h"

bool conceal_urls_in_config(const char *path, Error *error)
{
    AUTO_JSON cJSON *config = json_read_file(path, &(Error){0});
    if (!json_conceal_urls(config))
        return true;
    const cJSON *value;
    cJSON_ArrayForEach (value, json_member(config, "data"))
        if (cJSON_IsString(value))
            keep_download(value->valuestring);
    return json_write_file(path, config, error);
}

static bool log_has_secret(const char *path)
{
    AUTO_CLOSE FILE *log = fopen(path, "rbe");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; log && getline(&line, &room, log) > 0;) {
        AUTO_JSON cJSON *event = strstr(line, "://") ? json_parse(line, strlen(line), &(Error){0}) : NULL;
        if (json_conceal_urls(json_member(event, "changed")))
            return true;
    }
    return false;
}

bool conceal_urls_in_run(const char *folder, Error *error)
{
    AUTO_JSON cJSON *states = run_folder_state_paths(folder);
    for (const cJSON *state = states->child; state; state = state->next)
        if (!native_conceal_urls(state->valuestring, error))
            return false;
    /* Reading the events conceals them, so writing them back is enough. */
    AUTO_FREE char *log = path_join(folder, RUN_METRICS);
    if (log_has_secret(log) && !event_file_cut_back(log, event_file_scan, INT64_MAX, error))
        return false;
    AUTO_FREE char *config = path_join(folder, RUN_CONFIG);
    return conceal_urls_in_config(config, error);
}
