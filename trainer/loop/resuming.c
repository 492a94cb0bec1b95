#include "trainer/loop/resuming.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/config/config_keys.h"

static bool is_in_place(StartKind kind)
{
    return kind == START_RESUME || kind == START_AGAIN;
}

static void find_moved_path(char *path, char *stored, const char *old_folder, const char *new_folder)
{
    if (path[0] != '/' || stored[0] != '/' || strcmp(path_name(path), path_name(stored)) != 0)
        return;
    char *moved = path_moved_along(stored, old_folder, new_folder);
    if (!path_exists(path))
        snprintf(path, CONFIG_TEXT_SIZE, "%s", !path_exists(stored) && path_exists(moved) ? moved : stored);
    if (strcmp(path, moved) == 0)
        snprintf(stored, CONFIG_TEXT_SIZE, "%s", moved);
    free(moved);
}

void find_moved_paths(Config *config, StateFile *from, StartKind kind)
{
    Config *stored = &from->state.config;
    char *folder = path_folder(from->path), *new_folder = path_absolute(NULL, folder);
    for (const ConfigKey *key = config_keys; key->name; key++) {
        bool is_path = key->type == KEY_PATH || key->type == KEY_SOURCE;
        if (is_path && (is_in_place(kind) || !key_differs(key, config, stored)))
            find_moved_path(key_field(key, config), key_field(key, stored), from->state.folder, new_folder);
    }
    free(new_folder);
    free(folder);
}

void advise_another_folder(const StateFile *own, Error *error)
{
    error_append(error, "; choose another --out for a new run, or branch off with --resume %s --out NEW", own->path);
}

static bool may_change(const ConfigKey *key, StartKind kind)
{
    return key->change != CHANGE_NEVER && (key->change != CHANGE_IN_BRANCH || kind == START_BRANCH);
}

static void refuse_key(const ConfigKey *key, const Config *config, const StateFile *from, StartKind kind, Error *error)
{
    refuse_change(key, from->path, &from->state.config, config, error);
    if (kind == START_AGAIN) {
        char *folder = path_folder(from->path);
        error_prepend(error, "%s holds another run: ", folder);
        free(folder);
    }
    if (key->change == CHANGE_NEVER)
        error_append(error, ", which only a new run can change; start one with another --out%s",
                     kind == START_AGAIN ? "" : " and no --resume");
    else
        advise_another_folder(from, error);
}

bool check_changes(const Config *config, const StateFile *from, StartKind kind, Error *error)
{
    const Config *stored = &from->state.config;
    if (!is_in_place(kind) && !state_check_shape(from, config, error))
        return false;
    if (kind == START_INIT || from->is_t27s)
        return true;
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_differs(key, stored, config) && !may_change(key, kind)) {
            refuse_key(key, config, from, kind, error);
            return false;
        }
    if (stored->optimizer.kind == OPTIMIZER_MUON && config->optimizer.kind != OPTIMIZER_MUON)
        return refusal(error,
                       "%s has optimizer.name \"muon\", which keeps no second moments for another optimizer to go on "
                       "from; use --init to start from its weights",
                       from->path);
    return true;
}

/* The state has its own copy of the merges, so the file that it took them from may go. */
static bool needs_merges_file(const Config *config, const StateFile *from)
{
    const char *path = config->data.merges;
    return path[0] && (path_exists(path) || strcmp(path, from->state.config.data.merges) != 0);
}

static bool check_tokenizer(const Tokenizer *tokenizer, const StateFile *from, StartKind kind, Reporter *reporter,
                            Error *error)
{
    if (!from->state.tokenizer || tokenizers_equal(tokenizer, from->state.tokenizer))
        return true;
    if (kind == START_BRANCH) {
        report_note(reporter, "warning: data.merges is another tokenizer than %s was trained with", from->path);
        return true;
    }
    error_set(error, ERROR_REFUSED, "data.merges holds other merges than %s was trained with", from->path);
    if (kind == START_INIT)
        error_append(error, "; leave it out, since --init brings its own");
    else
        advise_another_folder(from, error);
    return false;
}

static bool check_same_tokens(const char *key, const TokenFile *tokens, const Digest *stored, const StateFile *from,
                              Error *error)
{
    if (digests_equal(&tokens->digest, stored))
        return true;
    error_set(error, ERROR_REFUSED, "%s (%s) gives other tokens than %s was trained with", key, tokens->name,
              from->path);
    advise_another_folder(from, error);
    return false;
}

static bool open_with_merges(Dataset *data, const Config *config, const Tokenizer *tokenizer, const StateFile *from,
                             Reporter *reporter, Error *error)
{
    DatasetRequest request = config_dataset_request(config);
    request.tokenizer = tokenizer;
    if (dataset_open(data, &request, reporter, error)) {
        if (data->tokenizer && !tokenizer)
            report_note(reporter,
                        "warning: %s does not say how its text was tokenized, so these new merges may not be the "
                        "model's; data.merges can name the right ones",
                        from->path);
        return true;
    }
    const char *valid = config->data.valid;
    bool lost_train = config->data.train[0] == '/' && !path_exists(config->data.train);
    if (lost_train || (valid[0] == '/' && !path_exists(valid)))
        error_append(error, "; if it has moved, add --set data.%s=PATH", lost_train ? "train" : "valid");
    return false;
}

bool open_data_after(Dataset *data, const Config *config, const StateFile *from, StartKind kind, Reporter *reporter,
                     Error *error)
{
    const State *stored = &from->state;
    if (kind == START_AGAIN && stored->config.data.merges[0] && !config->data.merges[0]) {
        refuse_change(config_key_named("data.merges"), from->path, &stored->config, config, error);
        advise_another_folder(from, error);
        return false;
    }
    Tokenizer *named = NULL;
    bool ok = true;
    if (needs_merges_file(config, from)) {
        named = tokenizer_read(config->data.merges, error);
        ok = named && check_tokenizer(named, from, kind, reporter, error);
    }
    ok = ok && open_with_merges(data, config, named ? named : stored->tokenizer, from, reporter, error);
    tokenizer_destroy(named);
    if (!ok || !is_in_place(kind))
        return ok;
    return check_same_tokens("data.train", &data->train, &stored->train_sha256, from, error) &&
           check_same_tokens("data.valid", &data->valid, &stored->valid_sha256, from, error);
}
