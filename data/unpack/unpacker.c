#include "data/unpack/unpacker.h"

#include <errno.h>
#include <zlib.h>

#include "base/memory.h"
#include "data/unpack/checks.h"
#include "data/unpack/libarchive.h"

enum { CHUNK_SIZE = 1 << 16, XZ_DICTIONARY_MAX_MIB = 256 }; /* `xz -9` uses 64 MiB; libzstd has its own limit of 128 */

bool check_unpacked_size(const char *name, uint64_t unpacked, uint64_t stored, Error *error)
{
    if (unpacked <= (uint64_t)UNPACKED_FREE_MIB << 20 || unpacked <= UNPACKED_RATIO_MAX * stored)
        return true;
    return refusal(
        error, "%s: unpacks past the limit of %d MiB and %d times its packed size; if you trust it, unpack it first",
        name, UNPACKED_FREE_MIB, UNPACKED_RATIO_MAX);
}

bool refuse_as_damaged(const char *name, Packing packing, Error *error)
{
    return refusal(error, "%s: this %s file is damaged or cut short; copy, download or pack it again", name,
                   packing_name(packing));
}

static bool refuse_for_memory(const char *name, Packing packing, Error *error)
{
    return refusal(error, "%s: this %s file asks for too much memory to unpack; if you trust it, unpack it first%s",
                   name, packing_name(packing), packing == PACKING_ZSTD ? ", with `zstd -d --long=31`" : "");
}

bool refuse_for_reader(const char *name, Packing packing, struct archive *reader, Error *error)
{
    if (libarchive_said(reader, "memory") || libarchive_said(reader, "allocate"))
        return refuse_for_memory(name, packing, error);
    if (libarchive_said(reader, "compression method"))
        return refusal(error, "%s: %s; unpack it first", name, libarchive.error_string(reader));
    return refuse_as_damaged(name, packing, error);
}

static size_t read_stored(Unpacker *self, char *bytes, size_t size)
{
    size_t got = fread(bytes, 1, size, self->file);
    if (ferror(self->file) && !self->read_errno)
        self->read_errno = errno;
    self->stored += got;
    return got;
}

static bool check_stored(const Unpacker *self, Error *error)
{
    if (self->read_errno)
        return failure(error, "%s: %s", self->name, strerror(self->read_errno));
    return true;
}

static la_ssize_t supply_chunk(struct archive *reader, void *context, const void **bytes)
{
    Unpacker *self = context;
    *bytes = self->chunk;
    return (la_ssize_t)read_stored(self, self->chunk, CHUNK_SIZE); /* an error shows in check_stored */
}

static bool check_end(const Unpacker *self, Error *error)
{
    int file = fileno(self->file);
    uint64_t end = (uint64_t)libarchive.filter_bytes(self->reader, -1);
    if (!only_zeros_follow(file, end))
        return refusal(error,
                       "%s: this %s file is damaged or cut short, or has other data after it, from byte %llu; copy, "
                       "download or pack it again",
                       self->name, packing_name(self->compression), (unsigned long long)end);
    if (self->compression == PACKING_GZIP && !gzip_is_intact(file, end, self->crc, self->unpacked))
        return refuse_as_damaged(self->name, self->compression, error);
    return true;
}

static bool decompress(Unpacker *self, char *bytes, size_t size, size_t *got, Error *error)
{
    la_ssize_t made = libarchive.read_data(self->reader, bytes, size); /* short only at the end */
    if (!check_stored(self, error))
        return false;
    if (made < 0)
        return refuse_for_reader(self->name, self->compression, self->reader, error);
    *got = (size_t)made;
    self->unpacked += *got;
    if (self->compression == PACKING_GZIP)
        self->crc = (uint32_t)crc32_z(self->crc, (const Bytef *)bytes, *got);
    if (!check_unpacked_size(self->name, self->unpacked, self->stored, error))
        return false;
    return *got == size || check_end(self, error);
}

static bool read_past_head(Unpacker *self, char *bytes, size_t size, size_t *got, Error *error)
{
    *got = 0;
    if (self->ended || !size)
        return true;
    if (!self->reader)
        *got = read_stored(self, bytes, size);
    else if (!decompress(self, bytes, size, got, error))
        return false;
    self->ended = *got < size;
    return check_stored(self, error);
}

/* Returns whether the filter is built in. If it is not, libarchive warns here, and would later run a program. */
static bool add_filter(struct archive *reader, Packing compression)
{
    static const int codes[] = {
        [PACKING_GZIP] = ARCHIVE_FILTER_GZIP,
        [PACKING_ZSTD] = ARCHIVE_FILTER_ZSTD,
        [PACKING_XZ] = ARCHIVE_FILTER_XZ,
        [PACKING_BZIP2] = ARCHIVE_FILTER_BZIP2,
    };
    /* Appending the filter stops libarchive from stacking further ones, whose input we could not check. */
    return libarchive.read_support_filter_by_code(reader, codes[compression]) == ARCHIVE_OK &&
           libarchive.read_append_filter(reader, codes[compression]) == ARCHIVE_OK;
}

static bool start_decompressing(Unpacker *self, Error *error)
{
    if (self->compression == PACKING_XZ && xz_dictionary_size(self->head, self->head_size) > XZ_DICTIONARY_MAX_MIB
                                                                                                 << 20)
        return refuse_for_memory(self->name, self->compression, error);
    self->reader = libarchive_new_reader(self->name, error);
    if (!self->reader)
        return false;
    if (!add_filter(self->reader, self->compression))
        return failure(error, "%s: this system's libarchive was built without %s; unpack the file first", self->name,
                       packing_name(self->compression));
    if (fseeko(self->file, 0, SEEK_SET) != 0)
        return failure(error, "%s: %s", self->name, strerror(errno));
    self->stored = 0;
    self->ended = false;
    self->chunk = reallocate(NULL, CHUNK_SIZE, 1);
    /* If libarchive chose the format, it would refuse an empty text, and lose the cause of an early error. */
    if (libarchive.read_set_format(self->reader, ARCHIVE_FORMAT_RAW) != ARCHIVE_OK ||
        libarchive.read_open(self->reader, self, NULL, supply_chunk, NULL) != ARCHIVE_OK ||
        libarchive.read_next_header(self->reader, &(struct archive_entry *){NULL}) != ARCHIVE_OK)
        return refuse_for_reader(self->name, self->compression, self->reader, error);
    return true;
}

static bool read_head(Unpacker *self, Packing *packing, Error *error)
{
    if (!read_past_head(self, self->head, sizeof self->head, &self->head_size, error))
        return false;
    *packing = packing_of(self->head, self->head_size, self->reader ? "" : self->name);
    return true;
}

bool unpacker_open(Unpacker *self, const char *path, const char *name, Error *error)
{
    *self = (Unpacker){.name = name, .file = fopen(path, "rbe")};
    if (!self->file)
        return refusal(error, "%s: %s", name, strerror(errno));
    Packing packing;
    if (!read_head(self, &packing, error))
        return false;
    if (packing != PACKING_NONE && !packing_is_archive(packing)) {
        self->compression = packing;
        if (!start_decompressing(self, error) || !read_head(self, &packing, error))
            return false;
        if (packing != PACKING_NONE && packing != PACKING_TAR)
            return refusal(error, "%s: packed twice, with %s and then with %s; unpack it once", name,
                           packing_name(packing), packing_name(self->compression));
    }
    self->archive = packing;
    return true;
}

bool unpacker_read(Unpacker *self, char *bytes, size_t size, size_t *got, Error *error)
{
    size_t left = self->head_size - self->head_used, from_head = left < size ? left : size;
    memcpy(bytes, self->head + self->head_used, from_head);
    self->head_used += from_head;
    if (!read_past_head(self, bytes + from_head, size - from_head, got, error))
        return false;
    *got += from_head;
    return true;
}

void unpacker_close(Unpacker *self)
{
    if (self->reader)
        libarchive.read_free(self->reader);
    if (self->file)
        fclose(self->file);
    free(self->chunk);
    *self = (Unpacker){0};
}
