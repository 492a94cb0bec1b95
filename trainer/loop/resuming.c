#include "trainer/loop/resuming.h"

#include "base/files.h"
#include "trainer/config/config_keys.h"

bool advise_another_folder(const StateFile *own, Error *error)
{
    error_append(error, "; choose another --out for a new run, or branch off with --resume %s --out NEW", own->path);
    return false;
}

/* A state holds its own tokenizer, so the file that this came from may have been deleted. */
static bool needs_merges_file(const char *path, const State *stored)
{
    return path[0] && (path_exists(path) || !stored->tokenizer || strcmp(path, stored->config.data.merges) != 0);
}

static bool check_tokenizer(const Tokenizer *named, const StateFile *from, StartKind kind, Reporter *reporter,
                            Error *error)
{
    if (!from->state.tokenizer || tokenizers_equal(named, from->state.tokenizer))
        return true;
    if (kind == START_BRANCH) {
        report_warning(reporter, "other_tokenizer", "data.merges is another tokenizer than %s was trained with",
                       from->path);
        return true;
    }
    error_set(error, ERROR_REFUSED, "data.merges holds other merges than %s was trained with", from->path);
    if (kind != START_INIT)
        return advise_another_folder(from, error);
    error_append(error, "; leave it out, since --init brings its own");
    return false;
}

static bool check_same_tokens(const char *key, const TokenFile *tokens, const Digest *stored, const StateFile *from,
                              Error *error)
{
    if (digests_equal(&tokens->digest, stored))
        return true;
    error_set(error, ERROR_REFUSED, "%s (%s) gives other tokens than %s was trained with", key, tokens->name,
              from->path);
    return advise_another_folder(from, error);
}

static bool is_missing(const char *source)
{
    return source[0] == '/' && !path_exists(source);
}

static bool open_with(Dataset *data, const Config *config, const Tokenizer *tokenizer, const StateFile *from,
                      Reporter *reporter, Error *error)
{
    DatasetRequest request = config_dataset_request(config);
    request.tokenizer = tokenizer;
    if (!dataset_open(data, &request, reporter, error)) {
        if (is_missing(config->data.train) || is_missing(config->data.valid))
            error_append(error, "; if it has moved, add --set data.%s=PATH",
                         is_missing(config->data.train) ? "train" : "valid");
        return false;
    }
    if (data->tokenizer && !tokenizer)
        report_warning(reporter, "unknown_tokenizer",
                       "%s does not say how its text was tokenized, so these new merges may not be the "
                       "model's; data.merges can name the right ones",
                       from->path);
    return true;
}

bool open_data_after(Dataset *data, const Config *config, const StateFile *from, StartKind kind, Reporter *reporter,
                     Error *error)
{
    const State *stored = &from->state;
    if (kind == START_AGAIN && stored->config.data.merges[0] && !config->data.merges[0]) {
        refuse_change(config_key_named("data.merges"), from->path, &stored->config, config, error);
        return advise_another_folder(from, error);
    }
    AUTO_TOKENIZER Tokenizer *named = NULL;
    if (needs_merges_file(config->data.merges, stored)) {
        named = tokenizer_read(config->data.merges, error);
        if (!named || !check_tokenizer(named, from, kind, reporter, error))
            return false;
    }
    if (!open_with(data, config, named ? named : stored->tokenizer, from, reporter, error))
        return false;
    if (!starts_in_place(kind))
        return true;
    return check_same_tokens("data.train", &data->train, &stored->train_sha256, from, error) &&
           check_same_tokens("data.valid", &data->valid, &stored->valid_sha256, from, error);
}
