#include "base/sha256.h"

#include <errno.h>
#include <nettle/base16.h>

#include "base/memory.h"

Hasher hasher_start(void)
{
    Hasher hasher;
    sha256_init(&hasher.context);
    return hasher;
}

void hasher_add(Hasher *hasher, const void *bytes, size_t size)
{
    if (size)
        sha256_update(&hasher->context, size, bytes);
}

Digest hasher_finish(Hasher *hasher)
{
    uint8_t raw[SHA256_DIGEST_SIZE];
    sha256_digest(&hasher->context, sizeof raw, raw);
    Digest digest = {0};
    base16_encode_update(digest.hex, sizeof raw, raw);
    return digest;
}

Digest digest_of_bytes(const void *bytes, size_t size)
{
    Hasher hasher = hasher_start();
    hasher_add(&hasher, bytes, size);
    return hasher_finish(&hasher);
}

bool digest_of_file(const char *path, Digest *digest, Error *error)
{
    AUTO_CLOSE FILE *file = fopen(path, "rbe");
    if (!file)
        return refusal(error, "%s: %s", path, strerror(errno));
    Hasher hasher = hasher_start();
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        hasher_add(&hasher, block, size);
    if (ferror(file))
        return failure(error, "%s: %s", path, strerror(errno));
    *digest = hasher_finish(&hasher);
    return true;
}

bool digests_equal(const Digest *a, const Digest *b)
{
    return strcmp(a->hex, b->hex) == 0;
}
