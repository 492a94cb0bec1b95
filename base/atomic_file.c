#include "base/atomic_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/math/random.h"
#include "base/memory.h"
#include "base/paths.h"

#define HEX "[0-9a-f]"
#define PARTIAL_PATTERN "." HEX HEX HEX HEX HEX HEX ".partial"

/* The partial paths of the open atomic files. Whoever takes a path out of its slot owns it. */
static char *_Atomic own_partials[16];

static bool swap_own_partial(char *old, char *new)
{
    for (size_t i = 0; i < LENGTH(own_partials); i++)
        if (atomic_compare_exchange_strong(&own_partials[i], &(char *){old}, new))
            return true;
    return false;
}

void remove_own_partials(void)
{
    for (size_t i = 0; i < LENGTH(own_partials); i++) {
        const char *path = atomic_exchange(&own_partials[i], NULL);
        if (path)
            unlink(path);
    }
}

/* A writer keeps its file locked, so a file that can be locked has none. */
void remove_abandoned_partials(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    const char *name = path_name(path);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, name, strlen(name)) != 0 ||
            fnmatch(PARTIAL_PATTERN, entry->d_name + strlen(name), 0) != 0)
            continue;
        int descriptor = openat(dirfd(listing), entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        if (flock(descriptor, LOCK_SH | LOCK_NB) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
        close(descriptor);
    }
    closedir(listing);
}

static void release(AtomicFile *file)
{
    free(file->path);
    if (swap_own_partial(file->partial_path, NULL))
        free(file->partial_path);
    *file = (AtomicFile){0};
}

/* Without the old group, the group's rights would go to other people, so they are dropped then. */
static void take_mode(int descriptor, const struct stat *model)
{
    bool has_group = fchown(descriptor, (uid_t)-1, model->st_gid) == 0;
    fchmod(descriptor, model->st_mode & (has_group ? 0777 : 0707));
}

bool atomic_file_open_like(AtomicFile *file, const char *path, const char *model, Error *error)
{
    *file = (AtomicFile){0};
    struct stat status;
    bool has_model = stat(model, &status) == 0 && S_ISREG(status.st_mode);
    uint64_t name = (uint64_t)getpid() << 32 ^ (uint64_t)time(NULL);
    AUTO_FREE char *partial_path = NULL;
    int descriptor;
    do { /* mkstemp would ignore the umask */
        name = random_mix(name);
        free(partial_path);
        partial_path = format_text("%s.%06x.partial", path, (unsigned)(name >> 40));
        descriptor = open(partial_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, has_model ? 0600 : 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0)
        return failure(error, "%s: cannot write: %s", path, strerror(errno));
    flock(descriptor, LOCK_EX | LOCK_NB);
    if (has_model)
        take_mode(descriptor, &status);

    FILE *stream = fdopen(descriptor, "w+b");
    if (!stream || !swap_own_partial(NULL, partial_path)) {
        stream ? fclose(stream) : close(descriptor);
        unlink(partial_path);
        return failure(error, "%s: cannot write: too many files are open", path);
    }
    *file = (AtomicFile){stream, copy_text(path), TAKE(partial_path)};
    return true;
}

bool atomic_file_open(AtomicFile *file, const char *path, Error *error)
{
    return atomic_file_open_like(file, path, path, error);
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
