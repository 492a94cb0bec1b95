#include "data/read/binary.h"

#include "base/encoding.h"
#include "base/memory.h"

enum { JUDGED_BYTES = 8192 };

static const char *kind_by_signature(const char *start, size_t size)
{
    static const struct {
        size_t offset, size;
        const char *bytes, *kind;
    } signatures[] = {
        {0, 5, "%PDF-", "a PDF file"},
        {0, 4, "PK\3\4", "a zip archive or an office document"},
        {0, 4, "PK\5\6", "a zip archive"},
        {0, 4, "\xd0\xcf\x11\xe0", "an office document"},
        {257, 6, "ustar\0", "a tar archive"},
        {257, 8, "ustar  \0", "a tar archive"},
        {0, 3, "\x1f\x8b\b", "a gzip file inside a gzip file"},
        {4, 6, "1AY&SY", "a bzip2 file"},
        {0, 6, "\3757zXZ\0", "an xz file"},
        {0, 4, "\x28\xb5\x2f\xfd", "a zstd file"},
        {0, 5, "PAR1\x15", "a Parquet file"},
        {0, 8, "HTOK\1\0\0\0", "a gzipped token file"},
        {0, 4, "\x89PNG", "a PNG image"},
        {0, 3, "\xff\xd8\xff", "a JPEG image"},
        {0, 4, "\177ELF", "a program"},
    };
    for (size_t i = 0; i < LENGTH(signatures); i++)
        if (size >= signatures[i].offset + signatures[i].size &&
            memcmp(start + signatures[i].offset, signatures[i].bytes, signatures[i].size) == 0)
            return signatures[i].kind;
    return NULL;
}

const char *binary_kind(const char *start, size_t size)
{
    const char *kind = kind_by_signature(start, size);
    if (kind)
        return kind;
    size = size < JUDGED_BYTES ? size : JUDGED_BYTES;
    size_t controls = 0, invalid = 0;
    for (size_t i = 0; i < size; i++)
        controls += (unsigned char)start[i] < ' ' && (start[i] < '\t' || start[i] > '\r') && start[i] != '\033';
    for (size_t at = 0; (at += utf8_valid_size(start + at, size - at)) < size; at++)
        invalid++;
    if (10 * controls > 3 * size)
        return "a binary file (or UTF-16 with no byte-order mark)";
    return controls >= 8 && 25 * controls > size && 5 * invalid > size ? "a binary file" : NULL;
}
