#include "trainer/checkpoint/state_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "trainer/checkpoint/safetensors.h"
#include "trainer/checkpoint/state_metadata.h"
#include "trainer/checkpoint/t27s.h"
#include "trainer/config/config_keys.h"
#include "trainer/run_folder/kept_states.h"

enum { FIRST_BYTES = 9 };

bool state_save(State *state, Engine *engine, const char *path, Error *error)
{
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    state->digest = tensors_digest(engine);
    safetensors_write(file.stream, state_to_metadata(state), engine, TENSOR_GROUPS);
    if (engine->check(engine, error))
        return atomic_file_commit(&file, error);
    atomic_file_abandon(&file);
    return false;
}

/* Leaves the stream at its start. What the file lacks reads as zeros. */
static void peek(FILE *stream, char bytes[FIRST_BYTES])
{
    size_t got = fread(bytes, 1, FIRST_BYTES, stream);
    memset(bytes + got, 0, FIRST_BYTES - got);
    fseeko(stream, 0, SEEK_SET);
}

bool is_state_file(const char *path)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    char bytes[FIRST_BYTES];
    peek(stream, bytes);
    fclose(stream);
    return looks_like_t27s(bytes) || looks_like_safetensors(bytes);
}

static bool check_tensors(StateFile *file, const SafetensorsHeader *header, Error *error)
{
    Layout layout = layout_create(&file->state.config.model);
    bool ok = safetensors_hold(header, &layout, file->state.config.precision, file->weights_only ? 1 : TENSOR_GROUPS);
    file->parameters = layout.parameters;
    file->tensors = layout.count;
    file->tensors_at = safetensors_data_offset(header);
    layout_destroy(&layout);
    return ok || refusal(error, "damaged: its tensors are not those of its config");
}

static bool read_safetensors(StateFile *file, int64_t size, Error *error)
{
    SafetensorsHeader header;
    bool ok = safetensors_read_header(&header, file->stream, size, error) &&
              state_metadata_check_format(header.metadata, &file->weights_only, error) &&
              safetensors_verify(&header, file->stream, size, &file->checksum, error) &&
              state_from_metadata(&file->state, header.metadata, file->weights_only, error) &&
              check_tensors(file, &header, error);
    safetensors_header_destroy(&header);
    return ok;
}

static bool check_progress(const State *state, Error *error)
{
    const Schedule *at = &state->schedule;
    bool sound = at->step >= 0 && state->window_stream != 0 && at->beta1_power >= 0 && at->beta1_power <= 1 &&
                 at->beta2_power >= 0 && at->beta2_power <= 1;
    return sound || refusal(error, "damaged: its step, window stream or powers of beta are impossible");
}

static bool read_either_format(StateFile *file, Error *error)
{
    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode))
        return refusal(error, "not a plain file; a state is read twice, so it cannot come through a pipe");
    file->stream = fopen(file->path, "rbe");
    if (!file->stream || fstat(fileno(file->stream), &status) != 0)
        return refusal(error, "%s", strerror(errno));
    char bytes[FIRST_BYTES];
    peek(file->stream, bytes);
    if (memcmp(bytes, "GGUF", 4) == 0)
        return refusal(error, "this is a GGUF file, for llama.cpp; name the run or state that it was exported from");
    file->is_t27s = looks_like_t27s(bytes);
    bool ok = file->is_t27s ? t27s_read(file, status.st_size, error) : read_safetensors(file, status.st_size, error);
    return ok && check_progress(&file->state, error);
}

bool state_open(StateFile *file, const char *path, Error *error)
{
    *file = (StateFile){.path = path_is_folder(path) ? run_folder_newest_state(path) : copy_text(path)};
    if (!file->path)
        return refusal(error, "%s: this folder holds no " RUN_STATE "; name a run's folder or a state file", path);
    if (read_either_format(file, error))
        return true;
    error_prepend(error, "%s: ", file->path);
    run_folder_suggest_earlier_state(file->path, error);
    state_close(file);
    return false;
}

void state_close(StateFile *file)
{
    if (file->stream)
        fclose(file->stream);
    free(file->path);
    tokenizer_destroy(file->state.tokenizer);
    *file = (StateFile){0};
}

static bool check_counts(const StateFile *file, const Config *config, Error *error)
{
    Layout layout = layout_create(&config->model);
    bool ok = (layout.parameters == file->parameters && layout.count == file->tensors) ||
              refusal(error,
                      "%s has %zu parameters in %d segments, but the config's model.* keys make %zu in %d; a T27S file "
                      "does not store its shape, so give each key of it with --set model.KEY=VALUE",
                      file->path, file->parameters, file->tensors, layout.parameters, layout.count);
    layout_destroy(&layout);
    return ok;
}

bool state_check_shape(const StateFile *file, const Config *config, Error *error)
{
    for (const ConfigKey *key = config_keys; key->name && !file->is_t27s; key++)
        if (key->shapes_tensors && key_differs(key, &file->state.config, config)) {
            refuse_change(key, file->path, &file->state.config, config, error);
            error_append(error, ", and its weights fit no other shape");
            return false;
        }
    return check_counts(file, config, error);
}

bool state_require_optimizer(const StateFile *file, Error *error)
{
    return !file->weights_only || refusal(error,
                                          "%s holds weights alone, and no optimizer state; use the run's own state, or "
                                          "train on from these weights with --init",
                                          file->path);
}

bool state_load(const StateFile *file, Engine *engine, int groups, Error *error)
{
    if (groups > 1 && !state_require_optimizer(file, error))
        return false;
    if (fseeko(file->stream, file->tensors_at, SEEK_SET) != 0 ||
        !tensors_fill(engine, groups, file->state.config.precision, file->stream))
        return failure(error, "%s: cannot read its tensors: %s", file->path,
                       feof(file->stream) ? "the file has shrunk" : strerror(errno));
    TensorName culprit;
    return tensors_are_finite(engine, groups, &culprit) ||
           refusal(error, "%s: %s holds values that are not finite in %s", file->path, culprit.text,
                   precision_name(engine->precision));
}
