#include "data/unpack/packing.h"

#include <strings.h>

#include "base/memory.h"

typedef struct {
    Packing packing;
    size_t offset, size;
    const char *bytes;
    const char *free_bits; /* those that may have any value; NULL for none */
} Signature;

/* Tar comes first, since it starts with a member's name, which may look like any other signature. */
static const Signature signatures[] = {
    {PACKING_TAR, 257, 8, "ustar\00000"},
    {PACKING_TAR, 257, 8, "ustar  \0"},
    {PACKING_GZIP, 0, 3, "\x1f\x8b\b"},
    {PACKING_ZSTD, 0, 4, "\x28\xb5\x2f\xfd"},
    {PACKING_ZSTD, 0, 4, "P*M\x18", "\x0f\0\0\0"}, /* a skippable frame, with which pzstd starts */
    {PACKING_XZ, 0, 6, "\3757zXZ\0"},
    {PACKING_BZIP2, 0, 10, "BZh01AY&SY", "\0\0\0\x0f\0\0\0\0\0\0"},
    {PACKING_BZIP2, 0, 10, "BZh0\x17rE8P\x90", "\0\0\0\x0f\0\0\0\0\0\0"}, /* an empty stream */
    {PACKING_ZIP, 0, 4, "PK\3\4"},
    {PACKING_ZIP, 0, 4, "PK\5\6"}, /* an empty archive */
};

static const struct {
    const char *name, *extension;
} packings[] = {
    [PACKING_NONE] = {"plain", ""},  [PACKING_GZIP] = {"gzip", ".gz"},    [PACKING_ZSTD] = {"zstd", ".zst"},
    [PACKING_XZ] = {"xz", ".xz"},    [PACKING_BZIP2] = {"bzip2", ".bz2"}, [PACKING_ZIP] = {"zip", ".zip"},
    [PACKING_TAR] = {"tar", ".tar"},
};

static bool is_named_as(Packing packing, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, packings[packing].extension) == 0;
}

/* Every packed file has such a byte near its start, and text has none. */
static bool has_control_byte(const char *head, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)head[i] < '\t')
            return true;
    return false;
}

static bool matches(const Signature *signature, const char *head, size_t size)
{
    bool is_whole = size >= signature->offset + signature->size;
    if (!size || (!is_whole && signature->offset))
        return false;
    int wrong_bits = 0;
    for (size_t i = 0; i < signature->size && i < size; i++) {
        int free_bits = signature->free_bits ? signature->free_bits[i] : 0;
        wrong_bits += __builtin_popcount((head[signature->offset + i] ^ signature->bytes[i]) & ~free_bits & 0xff);
    }
    return wrong_bits <= (is_whole ? 1 : 0);
}

Packing packing_of(const char *head, size_t size, const char *name)
{
    bool is_binary = has_control_byte(head, size);
    for (const Signature *signature = signatures; signature < signatures + LENGTH(signatures); signature++)
        if (matches(signature, head, size) && (is_binary || is_named_as(signature->packing, name)))
            return signature->packing;
    /* The oldest kind of tar has no signature. */
    return is_binary && is_named_as(PACKING_TAR, name) ? PACKING_TAR : PACKING_NONE;
}

const char *packing_name(Packing packing)
{
    return packings[packing].name;
}

bool packing_is_archive(Packing packing)
{
    return packing == PACKING_ZIP || packing == PACKING_TAR;
}
