#include "trainer/convert/export.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/paths.h"
#include "trainer/checkpoint/safetensors.h"
#include "trainer/checkpoint/saved_model.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/checkpoint/state_metadata.h"
#include "trainer/checkpoint/t27s.h"
#include "trainer/config/config_keys.h"
#include "trainer/convert/gguf.h"

typedef struct {
    const char *name;
    ModelParts parts;
    /* The stream is seekable, and checked afterwards. */
    bool (*write)(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error);
    bool (*recognizes)(const char *path); /* as an earlier export */
} ExportFormat;

static bool write_weights(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error)
{
    State state = model->file.state; /* a T27S file gives it no config or digest */
    state.config = model->config;
    state.digest = tensors_digest(model->engine);
    safetensors_write(stream, weights_to_metadata(&state), model->engine, 1);
    return true;
}

static bool write_t27s(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error)
{
    return t27s_write(stream, &model->file.state, model->engine, error);
}

typedef enum { HOLDS_OTHER, HOLDS_STATE, HOLDS_WEIGHTS, HOLDS_T27S } Contents;

static Contents contents_of(const char *path)
{
    StateFile file;
    Error ignored;
    if (!state_open(&file, path, &ignored))
        return HOLDS_OTHER;
    Contents contents = file.is_t27s ? HOLDS_T27S : file.weights_only ? HOLDS_WEIGHTS : HOLDS_STATE;
    state_close(&file);
    return contents;
}

static bool holds_weights(const char *path)
{
    return contents_of(path) == HOLDS_WEIGHTS;
}

static bool holds_t27s(const char *path)
{
    return contents_of(path) == HOLDS_T27S;
}

static const ExportFormat formats[] = {
    {"gguf", MODEL_WEIGHTS, gguf_write, is_gguf_export},
    {"safetensors", MODEL_WEIGHTS, write_weights, holds_weights},
    {"t27s", MODEL_WITH_OPTIMIZER, write_t27s, holds_t27s},
};

static const ExportFormat *find_format(const char *name, Error *error)
{
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    error_set(error, ERROR_REFUSED, "unknown format \"%s\"; the formats are:", name);
    for (size_t i = 0; i < LENGTH(formats); i++)
        error_append(error, " %s", formats[i].name);
    return NULL;
}

/* The finished file is renamed over `path`, so whatever is there would be lost. */
static bool check_destination(const ExportFormat *format, const char *path, const SavedModel *model, Error *error)
{
    if (!check_output_path("--out", path, error))
        return false;
    if (paths_are_same_file(path, model->file.path))
        return refusal(error, "%s: this is the state that is being exported; choose another --out", path);
    if (!path_holds_bytes(path) || format->recognizes(path))
        return true;
    if (contents_of(path) == HOLDS_STATE)
        return refusal(error, "%s: this is a run's state, which an export would destroy; choose another --out", path);
    return refusal(error, "%s exists and is no %s export; delete it, or choose another --out", path, format->name);
}

static bool write_export(const ExportFormat *format, const SavedModel *model, const ExportRequest *request, cJSON *result,
                         Error *error)
{
    AtomicFile file;
    if (!check_destination(format, request->path, model, error) || !atomic_file_open(&file, request->path, error))
        return false;
    bool ok = format->write(file.stream, model, request, result, error) && model->engine->check(model->engine, error) &&
              atomic_file_commit(&file, error);
    atomic_file_abandon(&file);
    return ok;
}

static bool check_type(const ExportFormat *format, const ExportRequest *request, Error *error)
{
    return !request->type || format->write == gguf_write ||
           refusal(error, "--type is for --format gguf; %s keeps every bit of the weights", format->name);
}

/* An export is the model as it was trained. With another quantizer, a dense one would come out as trits. */
static bool check_unchanged(const SavedModel *model, const Config *changes, Error *error)
{
    for (const ConfigKey *key = config_keys; key->name && !model->file.is_t27s; key++)
        if (key_is_given(key, changes) && key != config_key_named("data.merges"))
            return refusal(error, "an export cannot change %s; --set may only give data.merges", key->name);
    return true;
}

cJSON *export_model(const ExportRequest *request, Error *error)
{
    const ExportFormat *format = find_format(request->format, error);
    SavedModel model;
    if (!format || !check_type(format, request, error) ||
        !saved_model_open(&model, request->source, request->changes, format->parts, error))
        return NULL;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "file", request->path);
    cJSON_AddStringToObject(result, "format", format->name);
    json_add_integer(result, "step", model.file.state.schedule.step);
    json_add_integer(result, "parameters", (int64_t)model.file.parameters);
    if (!check_unchanged(&model, request->changes, error) || !write_export(format, &model, request, result, error)) {
        cJSON_Delete(result);
        result = NULL;
    }
    saved_model_close(&model);
    return result;
}
