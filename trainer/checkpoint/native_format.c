#include "trainer/checkpoint/native_format.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/url.h"
#include "trainer/checkpoint/safetensors.h"
#include "trainer/checkpoint/state_metadata.h"
#include "trainer/checkpoint/tensor_check.h"
#include "trainer/checkpoint/tensor_stream.h"

enum { CHECKSUM_DIGITS = sizeof(Digest) - 1 };
static const char CHECKSUM_LABEL[] = "\"checksum\":\"";
static const char BLANK_CHECKSUM[] = "0000000000000000000000000000000000000000000000000000000000000000";

static cJSON *create_index(const Layout *layout, Precision precision, ModelParts parts)
{
    cJSON *index = cJSON_CreateObject();
    int64_t end = 0;
    for (int group = 0; group < (int)parts; group++)
        for (const ParamTensor *param = layout->tensors; param < layout->tensors + layout->count; param++) {
            cJSON *shape = param_is_vector(param) ? cJSON_CreateIntArray(&param->cols, 1)
                                                  : cJSON_CreateIntArray((int[]){param->rows, param->cols}, 2);
            safetensors_list(index, tensor_name(group, param).text, precision == PRECISION_F64 ? "F64" : "F32", shape,
                             param->size * precision_bytes(precision), &end);
        }
    return index;
}

/* Returns where the checksum's digits begin in a header's text, or 0. Quotes inside strings are escaped, so only the
 * key can match the label. */
static size_t checksum_offset(const char *text)
{
    const char *label = strstr(text, CHECKSUM_LABEL);
    if (!label || strlen(label) <= strlen(CHECKSUM_LABEL) + CHECKSUM_DIGITS)
        return 0;
    return (size_t)(label - text) + strlen(CHECKSUM_LABEL);
}

typedef struct {
    FILE *stream;
    Hasher hasher;
    off_t checksum_at;
} HashingWriter;

static void write_and_hash(void *context, const void *bytes, size_t size)
{
    HashingWriter *writer = context;
    hasher_add(&writer->hasher, bytes, size);
    fwrite(bytes, 1, size, writer->stream);
}

/* Writes the header, with a blank checksum. Deletes `index` and `metadata`. */
static HashingWriter begin_writing(FILE *stream, cJSON *index, cJSON *metadata)
{
    cJSON_AddStringToObject(metadata, "checksum", BLANK_CHECKSUM);
    AUTO_FREE char *text = safetensors_header_text(index, metadata);
    uint64_t size = strlen(text);
    HashingWriter writer = {stream, hasher_start(), (off_t)(sizeof size + checksum_offset(text))};
    write_and_hash(&writer, &size, sizeof size);
    write_and_hash(&writer, text, size);
    return writer;
}

static void fill_in_checksum(HashingWriter *writer)
{
    if (fseeko(writer->stream, writer->checksum_at, SEEK_SET) == 0) /* a failure marks the stream */
        fputs(hasher_finish(&writer->hasher).hex, writer->stream);
}

void native_write(FILE *stream, cJSON *metadata, Engine *engine, ModelParts parts)
{
    HashingWriter writer = begin_writing(stream, create_index(&engine->layout, engine->precision, parts), metadata);
    tensors_stream(engine, parts, engine->precision, write_and_hash, &writer);
    fill_in_checksum(&writer);
}

/* Hashes the file with its checksum blanked, and compares. The stream must be just past the header. */
static bool verify_checksum(StateFile *file, const SafetensorsHeader *header, int64_t file_size, Error *error)
{
    size_t before = checksum_offset(header->text), after = before + CHECKSUM_DIGITS;
    if (!before)
        return refusal(error, "damaged, or rewritten by another program: it has no checksum");
    if (!safetensors_check_length(header, file_size, error))
        return false;

    Hasher hasher = hasher_start();
    hasher_add(&hasher, &header->size, sizeof header->size);
    hasher_add(&hasher, header->text, before);
    hasher_add(&hasher, BLANK_CHECKSUM, CHECKSUM_DIGITS);
    hasher_add(&hasher, header->text + after, header->size - after);
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, file->stream)) > 0;)
        hasher_add(&hasher, block, got);
    if (ferror(file->stream))
        return failure(error, "%s", strerror(errno));
    file->checksum = hasher_finish(&hasher);
    if (memcmp(file->checksum.hex, header->text + before, CHECKSUM_DIGITS) != 0)
        return refusal(error, "damaged: its content does not match its checksum");
    return true;
}

/* The index must be the one that native_write gives for the stored config. Its order counts, so texts are compared. */
static bool locate_tensors(StateFile *file, const SafetensorsHeader *header, Error *error)
{
    AUTO(layout_destroy) Layout layout = layout_create(&file->state.config.model);
    file->tensors_at = safetensors_data_offset(header);
    file->precision = file->state.config.precision;
    file->parameters = layout.parameters;
    file->tensors = layout.count;
    AUTO_JSON cJSON *index =
        create_index(&layout, file->precision, file->weights_only ? MODEL_WEIGHTS : MODEL_WITH_OPTIMIZER);
    AUTO_FREE char *wanted = json_print(index, JSON_ONE_LINE);
    AUTO_FREE char *found = json_print(header->index, JSON_ONE_LINE);
    if (strcmp(wanted, found) != 0)
        return refusal(error, "damaged: its tensors are not those of its config");
    return true;
}

bool native_read(StateFile *file, int64_t file_size, Error *error)
{
    AUTO(safetensors_header_destroy) SafetensorsHeader header = {0};
    if (!safetensors_read_header(&header, file->stream, file_size, error) ||
        !state_metadata_check_format(header.metadata, &file->weights_only, error) ||
        !verify_checksum(file, &header, file_size, error))
        return false;
    file->kind = file->weights_only ? "weights" : "state";
    file->has_config = true;
    return state_from_metadata(&file->state, header.metadata, file->weights_only, error) &&
           locate_tensors(file, &header, error);
}

/* Returns whether that changed the config. */
static bool conceal_urls_in_metadata(cJSON *metadata)
{
    const char *stored = json_text(metadata, "config");
    AUTO_JSON cJSON *config = stored ? json_parse(stored, strlen(stored), &(Error){0}) : NULL;
    if (!json_conceal_urls(config))
        return false;
    AUTO_FREE char *concealed = json_print(config, JSON_ONE_LINE);
    cJSON_SetValuestring(json_member(metadata, "config"), concealed);
    return true;
}

bool native_conceal_urls(const char *path, Error *error)
{
    AUTO_CLOSE FILE *old = fopen(path, "rbe");
    AUTO(safetensors_header_destroy) SafetensorsHeader header = {0};
    struct stat status;
    Error damage;
    if (!old || fstat(fileno(old), &status) != 0 || !safetensors_read_header(&header, old, status.st_size, &damage))
        return true;
    if (!conceal_urls_in_metadata(header.metadata) ||
        !verify_checksum(&(StateFile){.stream = old}, &header, status.st_size, &damage))
        return true;

    AUTO(atomic_file_abandon) AtomicFile file = {0};
    if (!atomic_file_open(&file, path, error))
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(header.metadata, "checksum");
    HashingWriter writer = begin_writing(file.stream, TAKE(header.index), TAKE(header.metadata));
    fseeko(old, safetensors_data_offset(&header), SEEK_SET);
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, old)) > 0;)
        write_and_hash(&writer, block, got);
    if (ferror(old))
        return failure(error, "%s: %s", path, strerror(errno));
    fill_in_checksum(&writer);
    return atomic_file_commit(&file, error);
}
