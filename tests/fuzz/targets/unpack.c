/* The input is a file that may be compressed or an archive. If its first byte is a digit, that byte is removed, and
 * picks the file's encoding. */
#include <zlib.h>

#include "base/files.h"
#include "data/unpack/extract.h"
#include "data/unpack/input.h"
#include "tests/fuzz/fuzz.h"

enum { READ_MAX = 1 << 22 }; /* reading up to the program's own limit would take most of the time */

static bool check_member(void *folder, const char *name, const char *path, Error *error)
{
    CHECK(name[0] != '/');
    if (path) {
        AUTO_FREE char *parent = path_folder(path);
        CHECK(strcmp(parent, folder) == 0 && path_exists(path));
    }
    return true;
}

static void extract(const char *path)
{
    Error error = {0};
    AUTO_FREE char *folder = path_join(scratch_folder(), "members");
    CHECK_WORKS(make_folders(folder, &error), error);
    accepted(extract_archive(path, path, folder, check_member, folder, &error), &error, path);
    remove_tree(folder);
}

static bool check_block(void *total, const Input *input, Error *error)
{
    *(size_t *)total += input->size;
    CHECK(!input->converter || utf8_valid_size(input->block, input->size) == input->size);
    return true;
}

static void check_with_zlib(const char *path, const Unpacker *file)
{
    gzFile stream = gzopen(path, "rb");
    char chunk[4096];
    uLong crc = 0;
    int got;
    while ((got = gzread(stream, chunk, sizeof chunk)) > 0)
        crc = crc32(crc, (const Bytef *)chunk, (uInt)got);
    gzclose(stream);
    CHECK(got < 0 || crc == file->crc); /* zlib also checks the header's CRC, which does not bear on the text */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const encodings[] = {"CP1252", "SHIFT_JIS", "ISO-2022-JP", "GB18030", "TSCII", "UTF-16LE"};
    bool has_encoding = size && data[0] >= '0' && data[0] < '0' + LENGTH(encodings);
    const char *path = scratch_file("input", data + has_encoding, size - has_encoding);
    size_t total = 0;
    InputOptions options = {has_encoding ? encodings[data[0] - '0'] : NULL, check_block, &total};
    Error error = {0};
    AUTO(input_close) Input input = {0};
    bool ok = input_open(&input, path, path, options, &error);
    while (ok && input.size && total < READ_MAX)
        ok = input_next(&input, &error);
    if (!accepted(ok, &error, path) || input.size)
        return 0;
    if (input.file.compression == PACKING_GZIP)
        check_with_zlib(path, &input.file);
    if (input.is_archive)
        extract(path);
    return 0;
}
