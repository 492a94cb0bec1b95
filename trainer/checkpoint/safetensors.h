/* The safetensors container, with a checksum of ours in its metadata: the SHA-256 of the whole file, taken with the
 * checksum's own digits as zeros. Messages name no file, so prepend that. */
#pragma once

#include "base/json.h"
#include "trainer/checkpoint/tensor_stream.h"

/* Writes the engine's first `groups` groups from the start of a seekable stream, unchecked. `metadata` is an object of
 * strings, and is consumed. */
void safetensors_write(FILE *stream, cJSON *metadata, Engine *engine, int groups);

typedef struct {
    char *text; /* as stored */
    size_t size;
    cJSON *index, *metadata; /* metadata may be NULL */
} SafetensorsHeader;

bool looks_like_safetensors(const char first_bytes[9]);

bool safetensors_read_header(SafetensorsHeader *header, FILE *stream, int64_t file_size, Error *error);
void safetensors_header_destroy(SafetensorsHeader *header); /* also after a failed read */

static inline int64_t safetensors_data_offset(const SafetensorsHeader *header)
{
    return (int64_t)(sizeof(uint64_t) + header->size);
}

/* Checks the file's length and checksum, reading on from the end of the header. */
bool safetensors_verify(const SafetensorsHeader *header, FILE *stream, int64_t file_size, Digest *checksum,
                        Error *error);

/* Whether the tensors are those that safetensors_write gives for this layout. */
bool safetensors_hold(const SafetensorsHeader *header, const Layout *layout, Precision precision, int groups);
