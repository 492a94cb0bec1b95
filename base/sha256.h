/* SHA-256 digests of bytes and files, as lower-case hex. */
#pragma once

#include <nettle/sha2.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
    char hex[65];
} Digest;

typedef struct {
    struct sha256_ctx context;
} Hasher;

Hasher hasher_start(void);
void hasher_add(Hasher *hasher, const void *bytes, size_t size);
Digest hasher_finish(Hasher *hasher);

Digest digest_of_bytes(const void *bytes, size_t size);
bool digest_of_file(const char *path, Digest *digest, Error *error); /* streams the file */
bool digests_equal(const Digest *a, const Digest *b);
