#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/math/random.h"
#include "base/memory.h"

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0])
        return copy_text(name);
    return format_text("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

char *path_folder(const char *path)
{
    char *scratch = copy_text(path);
    char *folder = copy_text(dirname(scratch));
    free(scratch);
    return folder;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool make_folders(const char *path, Error *error)
{
    if (path_is_folder(path))
        return true;
    char *parent = path_folder(path);
    bool ok = strcmp(parent, path) == 0 || make_folders(parent, error);
    free(parent);
    if (!ok || mkdir(path, 0777) == 0)
        return ok;
    int cause = errno;
    return path_is_folder(path) || failure(error, "%s: cannot make this folder: %s", path, strerror(cause));
}

char *read_file(const char *path, size_t limit, size_t *size, Error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_set(error, ERROR_REFUSED, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    size_t used = 0, room = 0;
    while (used == room && used <= limit) { /* by reading, since a pipe has no size */
        room = room ? 2 * room : 4096;
        bytes = reallocate(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, file);
    }
    bool ok = !ferror(file) || refusal(error, "%s: %s", path, strerror(errno));
    fclose(file);
    if (!ok || !(used <= limit || refusal(error, "%s: larger than the limit of %zu bytes", path, limit))) {
        free(bytes);
        return NULL;
    }
    bytes[used] = '\0';
    *size = used;
    return bytes;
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
    do { /* not mkstemp, which ignores the umask */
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

/* Makes a rename durable. Some file systems cannot, and the file is whole either way. */
static void sync_folder_of(const char *path)
{
    char *folder = path_folder(path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(folder);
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
    FILE *source = fopen(from, "rbe");
    if (!source)
        return failure(error, "%s: %s", from, strerror(errno));
    AtomicFile copy;
    bool ok = atomic_file_open(&copy, to, error);
    char block[1 << 16];
    for (size_t size; ok && !ferror(copy.stream) && (size = fread(block, 1, sizeof block, source)) > 0;)
        fwrite(block, 1, size, copy.stream);
    ok = ok && (!ferror(source) || failure(error, "%s: %s", from, strerror(errno))) && atomic_file_commit(&copy, error);
    atomic_file_abandon(&copy);
    fclose(source);
    return ok;
}
