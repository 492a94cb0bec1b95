#include "trainer/checkpoint/earlier_data.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/paths.h"
#include "data/store/pipe.h"
#include "trainer/config/config_keys.h"

/* The key that names a part's source. */
static const ConfigKey *source_key(const Config *config, Part part)
{
    return config_key_named(part == PART_HELD_OUT && config->data.valid[0] ? "data.valid" : "data.train");
}

static const char *source_of(const Config *config, Part part)
{
    return part == PART_HELD_OUT && config->data.valid[0] ? config->data.valid : config->data.train;
}

/* A character device is a terminal or /dev/null. */
static bool has_text_to_read(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISCHR(status.st_mode);
}

/* A state of release 0.1.0 does not say whether its source was a pipe, but a path such as /dev/stdin does. */
static bool was_piped(const State *stored, Part part)
{
    return stored->data.piped[part] || path_is_pipe(source_of(&stored->config, part));
}

/* A pipe is read only if the user named it in this command and there is text to read. Otherwise reading it would block,
 * or take some other text, so the tokens come from the cache. */
static bool comes_from_cache(const State *stored, const Config *config, const Config *given, Part part)
{
    const char *source = source_of(config, part);
    bool is_same_pipe = was_piped(stored, part) && strcmp(source, source_of(&stored->config, part)) == 0;
    if (given && key_is_given(source_key(config, part), given))
        return is_same_pipe && !has_text_to_read(source);
    return is_same_pipe || path_is_pipe(source);
}

/* Returns whether the request would turn the same text into the state's tokens. */
static bool reads_alike(const DatasetRequest *request, const State *stored, const Config *config)
{
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key_is_in(key, "data") && key->type != KEY_SOURCE && key->type != KEY_PATH &&
            key_differs(key, config, &stored->config))
            return false;
    if (stored->tokenizer && !tokenizers_equal(request->tokenizer, stored->tokenizer))
        return false;
    return !config->data.valid[0] == !stored->config.data.valid[0];
}

static bool find_piped_tokens(DatasetRequest *request, const StateFile *from, const Config *config, Part part,
                              Error *error)
{
    const char *source = source_of(config, part), *key = source_key(config, part)->name;
    if (!reads_alike(request, &from->state, config))
        return refusal(error,
                       "%s was a pipe, and other data keys need its text again; pipe it into this command, and add "
                       "--set %s=/dev/stdin",
                       source, key);
    AUTO(cache_close) Cache cache = cache_open(NULL);
    request->earlier.cached[part] = cache_find_by_digest(&cache, "encoded", &request->earlier.digests[part]);
    if (request->earlier.cached[part])
        return true;
    AUTO_FREE char *run = path_folder(from->path);
    error_set(error, ERROR_REFUSED,
              "%s was a pipe, and the cache does not have its tokens; pipe the same text again, as in ", source);
    if (config->data.valid[0] && was_piped(&from->state, PART_TRAIN) && was_piped(&from->state, PART_HELD_OUT))
        error_append(error, "`hslm train --resume %s --set data.train=<(cat TEXT) --set data.valid=<(cat HELD_OUT)`",
                     run);
    else
        error_append(error, "`cat TEXT | hslm train --resume %s --set %s=/dev/stdin`", run, key);
    return false;
}

bool find_earlier_data(DatasetRequest *request, const StateFile *from, const Config *config, const Config *given,
                       Part first, Error *error)
{
    const State *stored = &from->state;
    if (!stored->train_sha256.hex[0]) /* weights and T27S files say nothing of their data */
        return true;
    request->earlier = (EarlierData){stored->data.split, {stored->train_sha256, stored->valid_sha256}};
    for (Part part = first; part < PARTS; part++)
        if (comes_from_cache(stored, config, given, part) && !find_piped_tokens(request, from, config, part, error))
            return false;
    return true;
}
