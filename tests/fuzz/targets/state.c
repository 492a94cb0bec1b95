/* The input is a state or weights file. Few changes to one get past its checksum, so it may also be a JSON object: a
 * header, or the metadata alone, around which a whole file is made. A state that loads is saved, and reads back as the
 * same. */
#include "tests/fuzz/fuzz.h"
#include "trainer/checkpoint/native_format.h"
#include "trainer/checkpoint/state_file.h"
#include "trainer/checkpoint/state_metadata.h"
#include "trainer/checkpoint/tensor_stream.h"

enum { BODY_MAX = 1 << 16 };

static size_t claimed_body_size(const cJSON *header)
{
    size_t size = 0;
    for (const cJSON *entry = header->child; entry; entry = entry->next) {
        uint64_t end;
        if (json_to_uint64(cJSON_GetArrayItem(json_member(entry, "data_offsets"), 1), &end) && end <= BODY_MAX)
            size = end > size ? end : size;
    }
    return size;
}

/* The checksum is put in the place of 64 zeros. */
static const char *file_with_header(const uint8_t *text, uint64_t text_size, size_t body_size)
{
    static const char blank[] = "0000000000000000000000000000000000000000000000000000000000000000";
    size_t size = sizeof text_size + text_size + body_size;
    char *bytes = memset(allocate(size, 1), 0x3c, size);
    memcpy(bytes, &text_size, sizeof text_size);
    memcpy(bytes + sizeof text_size, text, text_size);
    char *checksum = memmem(bytes, size, blank, strlen(blank));
    if (checksum)
        memcpy(checksum, digest_of_bytes(bytes, size).hex, sizeof blank - 1);
    const char *path = scratch_file("input", bytes, size);
    free(bytes);
    return path;
}

/* Consumes the metadata. */
static const char *write_state(const char *name, cJSON *metadata, Engine *engine, bool weights_only)
{
    const char *path = scratch_path(name);
    FILE *stream = fopen(path, "wbe");
    CHECK(stream);
    native_write(stream, metadata, engine, weights_only ? MODEL_WEIGHTS : MODEL_WITH_OPTIMIZER);
    CHECK(fclose(stream) == 0);
    return path;
}

static Engine *engine_of(const State *state)
{
    EngineSpec spec = config_engine_spec(&state->config);
    Error too_large;
    return engine_create(&spec, 0, &too_large);
}

/* NULL if the metadata is refused, or its shape is too large to write. */
static const char *file_with_metadata(const cJSON *metadata)
{
    State state = {0};
    Error error = {0};
    bool weights_only;
    bool ok = state_metadata_check_format(metadata, &weights_only, &error) &&
              state_from_metadata(&state, metadata, weights_only, &error);
    Engine *engine = accepted(ok, &error, "") ? engine_of(&state) : NULL;
    tokenizer_destroy(state.tokenizer);
    if (!engine)
        return NULL;
    const char *path = write_state("input", cJSON_Duplicate(metadata, true), engine, weights_only);
    engine->destroy(engine);
    return path;
}

static const char *file_of(const uint8_t *data, size_t size)
{
    Error ignored;
    cJSON *json = json_parse((const char *)data, size, &ignored);
    const char *path = !cJSON_IsObject(json)               ? scratch_file("input", data, size)
                       : json_member(json, "__metadata__") ? file_with_header(data, size, claimed_body_size(json))
                                                           : file_with_metadata(json);
    cJSON_Delete(json);
    return path;
}

static cJSON *metadata_of(const StateFile *file)
{
    return file->weights_only ? weights_to_metadata(&file->state, file->state.digest)
                              : state_to_metadata(&file->state, file->state.digest);
}

static void check_reads_back(const StateFile *file, Engine *engine, ModelParts parts)
{
    const char *path = write_state("saved", metadata_of(file), engine, file->weights_only);
    Engine *other = engine_of(&file->state);
    StateFile again;
    Error error;
    CHECK_WORKS(state_open(&again, path, &error) && state_check_shape(&again, &file->state.config, &error) &&
                    state_load(&again, other, parts, &error),
                error);
    check_same_json(metadata_of(file), metadata_of(&again));
    Digest saved = tensors_digest_with_moments(engine), loaded = tensors_digest_with_moments(other);
    CHECK(digests_equal(&saved, &loaded));
    state_close(&again);
    other->destroy(other);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = file_of(data, size);
    StateFile file;
    Error error = {0};
    if (!path || !accepted(state_open(&file, path, &error), &error, path))
        return 0;
    Engine *engine = engine_of(&file.state);
    ModelParts parts = file.weights_only ? MODEL_WEIGHTS : MODEL_WITH_OPTIMIZER;
    if (engine && accepted(state_load(&file, engine, parts, &error), &error, path))
        check_reads_back(&file, engine, parts);
    if (engine)
        engine->destroy(engine);
    state_close(&file);
    return 0;
}
