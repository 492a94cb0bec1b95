/* The ways in which we store a tensor's values in GGUF. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { GGUF_BLOCK_VALUES_MAX = 256, GGUF_BLOCK_BYTES_MAX = 66 };

/* A row is a whole number of blocks. */
typedef struct {
    const char *name;
    uint32_t id, file_type; /* ggml's number for a tensor of this type, and llama.cpp's for a file of them */
    int block_values, block_bytes;
    bool (*pack)(const double *values, uint8_t *block); /* rounds to nearest; false if a value is too large */
} GgufType;

extern const GgufType gguf_f32, gguf_f16;
extern const GgufType gguf_tq2_0; /* only for values that are one scale times trits */

const GgufType *gguf_type_named(const char *name, Error *error); /* in either case */
