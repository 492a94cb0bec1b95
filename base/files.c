#include "base/files.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/memory.h"

bool make_folders(const char *path, Error *error)
{
    if (path_is_folder(path))
        return true;
    AUTO_FREE char *parent = path_folder(path);
    if (strcmp(parent, path) != 0 && !make_folders(parent, error))
        return false;
    mkdir(path, 0777); /* may fail because another process has just made the folder */
    int cause = errno;
    if (!path_is_folder(path))
        return failure(error, "%s: cannot make this folder: %s", path, strerror(cause));
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

char *read_file(const char *path, size_t limit, size_t *size, Error *error)
{
    AUTO_CLOSE FILE *file = fopen(path, "rbe");
    AUTO_FREE char *bytes = NULL;
    size_t used = 0, room = 0;
    while (file && used == room && used <= limit) { /* the buffer grows, since a pipe does not tell its size */
        room = room ? 2 * room : 4096;
        bytes = reallocate(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, file);
    }
    if (!file || ferror(file)) {
        error_set(error, ERROR_REFUSED, "%s: %s", path, strerror(errno));
        return NULL;
    }
    if (used > limit) {
        error_set(error, ERROR_REFUSED, "%s: larger than the limit of %zu bytes", path, limit);
        return NULL;
    }
    bytes[used] = '\0';
    *size = used;
    return TAKE(bytes);
}

bool write_file(const char *path, const void *bytes, size_t size, Error *error)
{
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    fwrite(bytes, 1, size, file.stream);
    return atomic_file_commit(&file, error);
}

bool copy_file(const char *from, const char *to, Error *error)
{
    AUTO_CLOSE FILE *source = fopen(from, "rbe");
    if (!source)
        return failure(error, "%s: %s", from, strerror(errno));
    AUTO(atomic_file_abandon) AtomicFile copy = {0};
    if (!atomic_file_open_like(&copy, to, from, error))
        return false;
    char block[1 << 16];
    for (size_t size; !ferror(copy.stream) && (size = fread(block, 1, sizeof block, source)) > 0;)
        fwrite(block, 1, size, copy.stream);
    if (ferror(source))
        return failure(error, "%s: %s", from, strerror(errno));
    return atomic_file_commit(&copy, error);
}
