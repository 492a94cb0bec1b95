/* The safetensors container: a u64 size, a JSON header of that size, then the tensors' bytes. The header is an index of
 * the tensors, with strings under "__metadata__". Messages name no file, so the caller prepends that. */
#pragma once

#include "base/json.h"

/* Adds a tensor to an index. Its bytes begin at *end, which moves past them. */
void safetensors_list(cJSON *index, const char *name, const char *dtype, cJSON *shape, size_t bytes, int64_t *end);

/* Returns a header's text, padded so that the tensors are aligned. It deletes both objects, and the caller frees it. */
char *safetensors_header_text(cJSON *index, cJSON *metadata);

typedef struct {
    char *text; /* as stored */
    uint64_t size;
    cJSON *index, *metadata; /* metadata may be NULL */
} SafetensorsHeader;

bool looks_like_safetensors(const char first_bytes[9]);
bool safetensors_read_header(SafetensorsHeader *header, FILE *stream, int64_t file_size, Error *error);
void safetensors_header_destroy(SafetensorsHeader *header); /* also after a failed read */

/* Refuses a file whose length is not what its index says. */
bool safetensors_check_length(const SafetensorsHeader *header, int64_t file_size, Error *error);

static inline int64_t safetensors_data_offset(const SafetensorsHeader *header)
{
    return (int64_t)(sizeof header->size + header->size);
}
