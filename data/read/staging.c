#include "data/read/staging.h"

#include "base/memory.h"

static bool decompress(const char *from, const char *name, const char *to, Error *error)
{
    AUTO(unpacker_close) Unpacker unpacker = {0};
    AUTO(atomic_file_abandon) AtomicFile file = {0};
    if (!unpacker_open(&unpacker, from, name, error) || !atomic_file_open(&file, to, error))
        return false;
    char bytes[1 << 14];
    for (size_t got = sizeof bytes; got == sizeof bytes; fwrite(bytes, 1, got, file.stream))
        if (!unpacker_read(&unpacker, bytes, sizeof bytes, &got, error))
            return false;
    return atomic_file_commit(&file, error);
}

char *path_to_read(Cache *cache, const char *path, const Input *input, ReadFormat format, Error *error)
{
    if (format != READ_PARQUET || input->file.compression == PACKING_NONE)
        return copy_text(path);
    AUTO_FREE char *name = format_text("%.32s.parquet", digest_of_bytes(path, strlen(path)).hex);
    AUTO_FREE char *plain = cache_find(&(Cache){.scratch = cache->scratch}, name);
    if (plain)
        return TAKE(plain);
    plain = cache_scratch(cache, name, error);
    return plain && decompress(path, input->name, plain, error) ? TAKE(plain) : NULL;
}
