/* Finding and reading config files. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/suggestion.h"
#include "trainer/config/config_keys.h"
#include "base/os/module.h"

static bool is_file(const char *path)
{
    return path_exists(path) && !path_is_folder(path);
}

static char *cut_extension(char *name)
{
    char *dot = strrchr(name, '.');
    if (dot && strcmp(dot, ".json") == 0)
        *dot = '\0';
    return name;
}

/* Names are compared without the ".json" that they all share. */
static void suggest_shipped(const char *name, const char *shipped, Error *error)
{
    char *typed = cut_extension(copy_text(name));
    char *pattern = path_join(shipped, strchr(name, '/') ? "*/*.json" : "*.json");
    Suggestion suggestion = suggestion_start(typed);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            suggestion_offer(&suggestion, cut_extension(found.gl_pathv[i]) + strlen(shipped) + 1);
    char *as_study = format_text("%s/studies/%s", shipped, name);
    if (is_file(as_study))
        error_append(error, "; did you mean the study \"studies/%s\"?", name);
    else if (suggestion.nearest)
        error_append(error, "; did you mean \"%s.json\"?", suggestion.nearest);
    free(as_study);
    globfree(&found);
    free(pattern);
    free(typed);
}

char *config_find(const char *name, const char *folder, Error *error)
{
    char *path = path_join(folder ? folder : "", name);
    if (is_file(path))
        return path;
    const char *cause = path_is_folder(path) ? "a folder, not a config file" : "no such file";
    free(path);
    char *shipped = path_in_prefix("share/hslm/configs", error);
    if (!shipped)
        return NULL;
    path = path_join(shipped, name);
    if (!is_file(path)) {
        error_set(error, ERROR_REFUSED, "%s: %s, and not one of the shipped configs in %s", name, cause, shipped);
        suggest_shipped(name, shipped, error);
        free(path);
        path = NULL;
    }
    free(shipped);
    return path;
}

/* A file that names its training data settles the whole section, so that an overlay cannot mix it with another's. */
static void settle_data(Config *config)
{
    if (!key_is_given(config_key_named("data.train"), config))
        return;
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "data"))
            key_copy(key, config, config);
}

bool config_read(Config *config, const char *path, Error *error)
{
    cJSON *object = json_read_file(path, error);
    if (!object)
        return false;
    char *folder = path_folder(path);
    *config = config_defaults();
    bool ok = json_member(object, "candidate")
                  ? refusal(error, "this describes a study, not one run; give it to `hslm study --config`")
                  : config_apply(config, object, folder, error);
    if (!ok)
        error_prepend(error, "%s: ", path);
    settle_data(config);
    free(folder);
    cJSON_Delete(object);
    return ok;
}

bool config_load(Config *config, const char *name, const char *folder, Error *error)
{
    char *path = config_find(name, folder, error);
    bool ok = path && config_read(config, path, error);
    free(path);
    return ok;
}
