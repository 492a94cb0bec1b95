/* The GGUF container, version 3: a header of keys and values, a list of tensors, then their data. Writes are unchecked,
 * so check the stream afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    GGUF_UINT32 = 4,
    GGUF_INT32 = 5,
    GGUF_FLOAT32 = 6,
    GGUF_BOOL = 7,
    GGUF_STRING = 8,
    GGUF_ARRAY = 9,
    GGUF_UINT64 = 10
} GgufValueType;

typedef struct {
    FILE *stream;
    uint64_t keys, tensors, data_size;
} GgufWriter;

/* Call these in the order that they stand here, from the start of a seekable stream. */
GgufWriter gguf_begin(FILE *stream);

void gguf_add_uint32(GgufWriter *writer, const char *key, uint32_t value);
void gguf_add_uint64(GgufWriter *writer, const char *key, uint64_t value);
void gguf_add_float32(GgufWriter *writer, const char *key, float value);
void gguf_add_bool(GgufWriter *writer, const char *key, bool value);
void gguf_add_text(GgufWriter *writer, const char *key, const char *text);

/* Then write `count` items, with gguf_put_string or as they lie in memory. */
void gguf_add_array(GgufWriter *writer, const char *key, GgufValueType type, uint64_t count);
void gguf_put_string(GgufWriter *writer, const char *bytes, size_t size);

/* A vector has 0 rows. `size` is its data's, in bytes. */
void gguf_list_tensor(GgufWriter *writer, const char *name, int rows, int width, uint32_t type, uint64_t size);

void gguf_align(GgufWriter *writer); /* before each tensor's data */
void gguf_end(GgufWriter *writer);
