/* Writes the GGUF container, version 3: a header of keys and values, a list of tensors, and then the tensors' data.
 * Writes are unchecked, so check the stream for errors afterwards. */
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
    uint64_t keys, tensors, data_size; /* so far; data_size is the bytes of the listed tensors, with padding */
} GgufWriter;

/* Starts a file at the start of a seekable stream. Then add all keys, list all tensors, write their data in the same
 * order, and call gguf_end. */
GgufWriter gguf_begin(FILE *stream);

void gguf_add_uint32(GgufWriter *writer, const char *key, int value); /* not negative */
void gguf_add_uint64(GgufWriter *writer, const char *key, uint64_t value);
void gguf_add_float32(GgufWriter *writer, const char *key, float value);
void gguf_add_bool(GgufWriter *writer, const char *key, bool value);
void gguf_add_text(GgufWriter *writer, const char *key, const char *text);

/* Starts an array. The caller then writes its `count` items: strings with gguf_put_string, and numbers with fwrite. */
void gguf_add_array(GgufWriter *writer, const char *key, GgufValueType type, int count);
void gguf_put_string(GgufWriter *writer, const char *bytes, size_t size);

/* Lists a tensor of shape [rows][width], or a vector if `rows` is 0. `size` is the bytes of its data. */
void gguf_list_tensor(GgufWriter *writer, const char *name, int rows, int width, int type, uint64_t size);

void gguf_align(GgufWriter *writer); /* pads the stream; call it before each tensor's data */
void gguf_end(GgufWriter *writer);   /* writes the final counts of keys and tensors into the header */
