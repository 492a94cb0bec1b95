/* Reads a file's bytes, and decompresses gzip, zstd, xz and bzip2. Damage may show only at the end of the file, so
 * nothing that was read can be trusted until a read has come back short. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "data/unpack/packing.h"

/* A file is refused once it has unpacked to over UNPACKED_FREE_MIB, and to over UNPACKED_RATIO_MAX times the packed
 * bytes read. Text packs to a third or a tenth. */
enum { UNPACKED_FREE_MIB = 256, UNPACKED_RATIO_MAX = 200 };

/* It must not be moved while it is open. */
typedef struct {
    const char *name;    /* for messages */
    Packing compression; /* PACKING_NONE if the file has none */
    Packing archive;     /* PACKING_ZIP or PACKING_TAR if the bytes are an archive (see extract.h), else PACKING_NONE */
    uint64_t stored;     /* how many bytes of the file have been read */

    FILE *file;
    struct archive *reader; /* NULL with no compression */
    char *chunk;            /* what `reader` was last given */
    int read_errno;
    uint64_t unpacked;
    uint32_t crc; /* of what a gzip file has given */
    bool ended;
    char head[PACKING_HEAD_SIZE]; /* the first unpacked bytes, read early to tell what they are */
    size_t head_size, head_used;
} Unpacker;

bool unpacker_open(Unpacker *self, const char *path, const char *name, Error *error);
void unpacker_close(Unpacker *self); /* call it after a failed open too */

/* Sets *got to `size`, or to less at the end of the file. */
bool unpacker_read(Unpacker *self, char *bytes, size_t size, size_t *got, Error *error);

/* For extract.c, which has the same limit and the same refusals. The last two always return false. */
bool check_unpacked_size(const char *name, uint64_t unpacked, uint64_t stored, Error *error);
bool refuse_as_damaged(const char *name, Packing packing, Error *error);
bool refuse_for_reader(const char *name, Packing packing, struct archive *reader, Error *error);
