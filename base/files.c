#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/math/random.h"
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

static void release(AtomicFile *file)
{
    free(file->path);
    free(file->partial_path);
    *file = (AtomicFile){0};
}

bool atomic_file_open(AtomicFile *file, const char *path, Error *error)
{
    *file = (AtomicFile){.path = copy_text(path)};
    uint64_t name = (uint64_t)getpid() << 32 ^ (uint64_t)time(NULL);
    do { /* mkstemp would ignore the umask */
        name = random_mix(name);
        free(file->partial_path);
        file->partial_path = format_text("%s.%06x.partial", path, (unsigned)(name >> 40));
        file->stream = fopen(file->partial_path, "w+bxe");
    } while (!file->stream && errno == EEXIST);
    if (file->stream)
        return true;
    error_set(error, ERROR_FAILED, "%s: cannot write: %s", path, strerror(errno));
    release(file);
    return false;
}

/* Makes a rename durable. A failure is ignored: some file systems cannot do it, and the file is whole anyway. */
static void sync_folder_of(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

bool atomic_file_commit(AtomicFile *file, Error *error)
{
    bool written = fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0;
    if (!written || rename(file->partial_path, file->path) != 0) {
        error_set(error, ERROR_FAILED, "%s: cannot write: %s", file->path, strerror(errno));
        atomic_file_abandon(file);
        return false;
    }
    fclose(file->stream);
    sync_folder_of(file->path);
    release(file);
    return true;
}

void atomic_file_abandon(AtomicFile *file)
{
    if (!file->stream)
        return;
    fclose(file->stream);
    unlink(file->partial_path);
    release(file);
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
    if (!atomic_file_open(&copy, to, error))
        return false;
    char block[1 << 16];
    for (size_t size; !ferror(copy.stream) && (size = fread(block, 1, sizeof block, source)) > 0;)
        fwrite(block, 1, size, copy.stream);
    if (ferror(source))
        return failure(error, "%s: %s", from, strerror(errno));
    return atomic_file_commit(&copy, error);
}
