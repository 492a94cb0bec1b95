#include "trainer/checkpoint/safetensors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { HEADER_LIMIT = 8 << 20, ALIGNMENT = 8, CHECKSUM_DIGITS = sizeof(Digest) - 1 };
static const char CHECKSUM_LABEL[] = "\"checksum\":\"";

static cJSON *create_index(const Layout *layout, Precision precision, int groups)
{
    cJSON *index = cJSON_CreateObject();
    int64_t end = 0;
    for (int group = 0; group < groups; group++)
        for (const ParamTensor *param = layout->tensors; param < layout->tensors + layout->count; param++) {
            cJSON *entry = cJSON_AddObjectToObject(index, tensor_name(group, param).text);
            cJSON_AddStringToObject(entry, "dtype", precision == PRECISION_F32 ? "F32" : "F64");
            int shape[] = {param->rows, param->cols}, skipped = param_is_vector(param);
            cJSON_AddItemToObject(entry, "shape", cJSON_CreateIntArray(shape + skipped, 2 - skipped));
            cJSON *offsets = cJSON_AddArrayToObject(entry, "data_offsets");
            cJSON_AddItemToArray(offsets, json_create_integer(end));
            end += (int64_t)(param->size * precision_bytes(precision));
            cJSON_AddItemToArray(offsets, json_create_integer(end));
        }
    return index;
}

/* Where the checksum's digits begin in a header's text, or 0. Quotes inside strings are escaped, so only the key
 * matches. */
static size_t checksum_place(const char *text)
{
    const char *label = strstr(text, CHECKSUM_LABEL);
    return label && strlen(label) > strlen(CHECKSUM_LABEL) + CHECKSUM_DIGITS
               ? (size_t)(label - text) + strlen(CHECKSUM_LABEL)
               : 0;
}

static Digest blank_checksum(void)
{
    Digest blank = {0};
    memset(blank.hex, '0', CHECKSUM_DIGITS);
    return blank;
}

static char *create_header_text(cJSON *metadata, Engine *engine, int groups)
{
    cJSON *header = create_index(&engine->layout, engine->precision, groups);
    cJSON_AddStringToObject(metadata, "checksum", blank_checksum().hex);
    cJSON_AddItemToObject(header, "__metadata__", metadata);
    char *text = json_print(header, JSON_ONE_LINE);
    char *padded = format_text("%s%*s", text, (int)(-strlen(text) % ALIGNMENT), "");
    free(text);
    cJSON_Delete(header);
    return padded;
}

typedef struct {
    FILE *stream;
    Hasher hasher;
} HashingWriter;

static void write_and_hash(void *context, const void *bytes, size_t size)
{
    HashingWriter *writer = context;
    hasher_add(&writer->hasher, bytes, size);
    fwrite(bytes, 1, size, writer->stream);
}

void safetensors_write(FILE *stream, cJSON *metadata, Engine *engine, int groups)
{
    char *text = create_header_text(metadata, engine, groups);
    uint64_t size = strlen(text);
    HashingWriter writer = {stream, hasher_start()};
    write_and_hash(&writer, &size, sizeof size);
    write_and_hash(&writer, text, size);
    tensors_stream(engine, groups, engine->precision, write_and_hash, &writer);
    if (fseeko(stream, (off_t)(sizeof size + checksum_place(text)), SEEK_SET) == 0) /* else the stream's error is set */
        fputs(hasher_finish(&writer.hasher).hex, stream);
    free(text);
}

bool looks_like_safetensors(const char first_bytes[9])
{
    return memcmp(first_bytes + 4, "\0\0\0\0{", 5) == 0;
}

bool safetensors_read_header(SafetensorsHeader *header, FILE *stream, int64_t file_size, Error *error)
{
    *header = (SafetensorsHeader){0};
    uint64_t size;
    if (fread(&size, sizeof size, 1, stream) != 1)
        return refusal(error, "cut short, at %" PRId64 " bytes", file_size);
    if (size > HEADER_LIMIT)
        return refusal(error, "damaged, or not a state file: its header claims %" PRIu64 " bytes", size);
    header->size = size;
    header->text = allocate(size + 1, 1);
    if (fread(header->text, 1, size, stream) != size)
        return refusal(error, "cut short: it has %" PRId64 " bytes, but its header alone takes %" PRIu64, file_size,
                       size);
    header->index = json_parse(header->text, size, error);
    if (!cJSON_IsObject(header->index))
        return refusal(error, "damaged: its header is not a JSON object");
    header->metadata = cJSON_DetachItemViaPointer(header->index, json_member(header->index, "__metadata__"));
    return true;
}

void safetensors_header_destroy(SafetensorsHeader *header)
{
    free(header->text);
    cJSON_Delete(header->index);
    cJSON_Delete(header->metadata);
}

static bool check_length(const SafetensorsHeader *header, int64_t file_size, Error *error)
{
    int64_t claimed = 0, present = file_size - safetensors_data_offset(header);
    for (const cJSON *entry = header->index->child; entry; entry = entry->next) {
        int64_t end;
        if (json_to_int64(cJSON_GetArrayItem(json_member(entry, "data_offsets"), 1), &end) && end > claimed)
            claimed = end;
    }
    return present == claimed ||
           refusal(error, "%s: it has %" PRId64 " bytes of tensors, but its header lists %" PRId64,
                   present < claimed ? "cut short" : "damaged", present, claimed);
}

bool safetensors_verify(const SafetensorsHeader *header, FILE *stream, int64_t file_size, Digest *checksum,
                        Error *error)
{
    size_t place = checksum_place(header->text), after = place + CHECKSUM_DIGITS;
    if (!place)
        return refusal(error, "damaged, or rewritten by another program: it has no checksum");
    if (!check_length(header, file_size, error))
        return false;
    uint64_t size = header->size;
    Hasher hasher = hasher_start();
    hasher_add(&hasher, &size, sizeof size);
    hasher_add(&hasher, header->text, place);
    hasher_add(&hasher, blank_checksum().hex, CHECKSUM_DIGITS);
    hasher_add(&hasher, header->text + after, size - after);
    char block[1 << 16];
    for (size_t got; (got = fread(block, 1, sizeof block, stream)) > 0;)
        hasher_add(&hasher, block, got);
    if (ferror(stream))
        return failure(error, "%s", strerror(errno));
    *checksum = hasher_finish(&hasher);
    return memcmp(checksum->hex, header->text + place, CHECKSUM_DIGITS) == 0 ||
           refusal(error, "damaged: its content does not match its checksum");
}

bool safetensors_hold(const SafetensorsHeader *header, const Layout *layout, Precision precision, int groups)
{
    cJSON *index = create_index(layout, precision, groups);
    char *wanted = json_print(index, JSON_ONE_LINE), *found = json_print(header->index, JSON_ONE_LINE);
    bool same = strcmp(wanted, found) == 0;
    free(wanted);
    free(found);
    cJSON_Delete(index);
    return same;
}
