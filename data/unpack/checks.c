#include "data/unpack/checks.h"

#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"

enum { CHUNK_SIZE = 1 << 14 };
enum { ZIP_END_SIZE = 22, ZIP_COMMENT_MAX = 65535, ZIP64_LOCATOR_SIZE = 20 };

static uint32_t little_endian(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

bool only_zeros_follow(int file, uint64_t offset)
{
    static const char zeros[CHUNK_SIZE];
    char chunk[CHUNK_SIZE];
    ssize_t got;
    while ((got = pread(file, chunk, sizeof chunk, (off_t)offset)) > 0 && memcmp(chunk, zeros, (size_t)got) == 0)
        offset += (uint64_t)got;
    return got == 0;
}

static bool passes_zlib(int file)
{
    gzFile stream = lseek(file, 0, SEEK_SET) == 0 ? gzdopen(dup(file), "rb") : NULL;
    if (!stream)
        return false;
    char chunk[CHUNK_SIZE];
    int got = 1;
    while (got > 0)
        got = gzread(stream, chunk, sizeof chunk);
    return gzclose(stream) == Z_OK && got == 0;
}

/* The last trailer settles a file of one member. libarchive does not tell where other members end, so zlib has to
 * unpack such a file again. */
bool gzip_is_intact(int file, uint64_t end, uint32_t crc, uint64_t size)
{
    uint8_t trailer[8];
    if (end < sizeof trailer || pread(file, trailer, sizeof trailer, (off_t)(end - sizeof trailer)) != sizeof trailer)
        return false;
    return (little_endian(trailer, 4) == crc && little_endian(trailer + 4, 4) == (uint32_t)size) || passes_zlib(file);
}

/* The block's header follows the stream's, and starts with its own size. It ends with the filter LZMA2 (0x21, 1, and a
 * code for the dictionary's size), zeros, and a CRC. */
uint64_t xz_dictionary_size(const char *head, size_t size)
{
    enum { START = 12, CODE_MAX = 40 };
    const uint8_t *bytes = (const uint8_t *)head;
    size_t end = size > START ? START + 4 * (size_t)bytes[START] : 0;
    if (end > size)
        return 0;
    while (end > START && !bytes[end - 1])
        end--;
    if (end <= START || bytes[end - 3] != 0x21 || bytes[end - 2] != 1 || bytes[end - 1] > CODE_MAX)
        return 0;
    int code = bytes[end - 1];
    return (uint64_t)(2 + code % 2) << (code / 2 + 11);
}

/* The end record has the count of entries at byte 10, the directory's size and offset at 12 and 16, and the size of a
 * comment at 20. With Zip64, a locator comes before it, and has at byte 8 the offset of a longer record before that. */
static bool check_zip_end(int file, const uint8_t *record, uint64_t offset, int *count)
{
    enum { ZIP64_END_SIZE = 56 };
    uint32_t entries = little_endian(record + 10, 2);
    *count = entries == UINT16_MAX ? -1 : (int)entries;
    if (!only_zeros_follow(file, offset + ZIP_END_SIZE + little_endian(record + 20, 2)))
        return false;
    const uint8_t *locator = record - ZIP64_LOCATOR_SIZE;
    if (memcmp(locator, "PK\6\7", 4) == 0)
        return little_endian(locator + 8, 4) == (uint32_t)(offset - ZIP64_LOCATOR_SIZE - ZIP64_END_SIZE);
    return (uint64_t)little_endian(record + 12, 4) + little_endian(record + 16, 4) == offset;
}

bool zip_end_is_intact(int file, uint64_t file_size, int *count)
{
    size_t size = file_size < ZIP_END_SIZE + ZIP_COMMENT_MAX ? file_size : ZIP_END_SIZE + ZIP_COMMENT_MAX;
    AUTO_FREE uint8_t *room = allocate(ZIP64_LOCATOR_SIZE + size, 1); /* so that any record has bytes before it */
    uint8_t *tail = room + ZIP64_LOCATOR_SIZE;
    if (pread(file, tail, size, (off_t)(file_size - size)) != (ssize_t)size)
        return false;
    for (size_t back = ZIP_END_SIZE; back <= size; back++)
        if (memcmp(tail + size - back, "PK\5\6", 4) == 0)
            return check_zip_end(file, tail + size - back, file_size - back, count);
    return false;
}
