#include "data/store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { ABANDONED_AFTER_SECONDS = 24 * 60 * 60 };

/* A corpus may be private. Returns false if others can enter the folder, and it is not ours to change. A file system
 * that has no modes is taken as it is. */
static bool keep_private(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || !(status.st_mode & 077))
        return true;
    return chmod(folder, status.st_mode & 0700) == 0 || status.st_uid == geteuid();
}

Cache cache_open(Reporter *reporter)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    Cache cache = {.reporter = reporter};
    if (base && base[0])
        cache.folder = path_join(base, "hslm");
    else if (home && home[0])
        cache.folder = path_join(home, ".cache/hslm");
    if (cache.folder)
        keep_private(cache.folder); /* 0.1.0 left it open to all */
    return cache;
}

void cache_close(Cache *cache)
{
    if (cache->scratch)
        remove_tree(cache->scratch);
    free(cache->scratch);
    free(cache->folder);
    *cache = (Cache){0};
}

char *cache_find(const Cache *cache, const char *name)
{
    const char *folders[] = {cache->scratch, cache->folder};
    for (size_t i = 0; i < LENGTH(folders); i++) {
        AUTO_FREE char *path = folders[i] ? path_join(folders[i], name) : NULL;
        if (path && path_exists(path))
            return TAKE(path);
    }
    return NULL;
}

/* Removes the partial files that killed processes left behind. */
static void remove_abandoned(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    struct stat status;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (fnmatch("*.??????.partial", entry->d_name, 0) == 0 &&
            fstatat(dirfd(entries), entry->d_name, &status, 0) == 0 &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS)
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

static char *place_in(const char *root, const char *name, Error *error)
{
    AUTO_FREE char *path = path_join(root, name);
    AUTO_FREE char *folder = path_folder(path);
    if (!make_folders(folder, error))
        return NULL;
    if (access(folder, W_OK | X_OK) != 0) {
        error_set(error, ERROR_FAILED, "%s: %s", folder, strerror(errno));
        return NULL;
    }
    remove_abandoned(folder);
    return TAKE(path);
}

static char *place_in_folder(const Cache *cache, const char *name, Error *error)
{
    if (!cache->folder) {
        error_set(error, ERROR_FAILED, "HOME is not set");
        return NULL;
    }
    AUTO_FREE char *parent = path_folder(cache->folder);
    if (!make_folders(parent, error))
        return NULL;
    mkdir(cache->folder, 0700); /* place_in reports a failure */
    if (keep_private(cache->folder))
        return place_in(cache->folder, name, error);
    error_set(error, ERROR_FAILED, "%s belongs to another user, and is not private", cache->folder);
    return NULL;
}

char *cache_scratch(Cache *cache, const char *name, Error *error)
{
    if (!cache->scratch) {
        const char *root = getenv("TMPDIR");
        AUTO_FREE char *folder = path_join(root && root[0] ? root : "/tmp", "hslm-XXXXXX");
        if (!mkdtemp(folder)) {
            error_set(error, ERROR_FAILED, "%s: cannot make a temporary folder: %s; set TMPDIR", folder,
                      strerror(errno));
            return NULL;
        }
        cache->scratch = TAKE(folder);
    }
    return place_in(cache->scratch, name, error);
}

char *cache_place(Cache *cache, const char *name, Error *error)
{
    if (!cache->bypassed) {
        char *path = place_in_folder(cache, name, error);
        if (path)
            return path;
        report_warning(cache->reporter, "no_cache",
                       "nothing will be cached (%s); set XDG_CACHE_HOME to a folder that you can write",
                       error->message);
        *error = (Error){0};
        cache->bypassed = true;
    }
    return cache_scratch(cache, name, error);
}

/* Returns an empty digest if none can be read. */
static Digest recorded_digest(const char *path)
{
    AUTO_FREE char *checksum_path = format_text("%s.sha256", path);
    Digest digest = {0};
    AUTO_FREE char *text = read_file(checksum_path, sizeof digest.hex - 1, &(size_t){0}, &(Error){0});
    snprintf(digest.hex, sizeof digest.hex, "%s", text ? text : "");
    return digest;
}

bool cache_write_checksum(const char *path, const Digest *digest, Error *error)
{
    Digest recorded = recorded_digest(path);
    AUTO_FREE char *checksum_path = format_text("%s.sha256", path);
    return digests_equal(digest, &recorded) || write_file(checksum_path, digest->hex, strlen(digest->hex), error);
}

bool cache_verify(const Cache *cache, const char *path, const Digest *digest)
{
    AUTO_FREE char *checksum_path = format_text("%s.sha256", path);
    if (!path_exists(checksum_path)) /* this is not damage: another process may be about to write it */
        return false;
    Digest recorded = recorded_digest(path);
    if (digest && digests_equal(digest, &recorded))
        return true;
    report_note(cache->reporter, "%s: this cache entry is damaged, and is made again", path);
    return false;
}

static bool have_same_content(const char *a, const char *b)
{
    Digest first, second;
    Error ignored;
    return paths_are_same_file(a, b) || (digest_of_file(a, &first, &ignored) && digest_of_file(b, &second, &ignored) &&
                                         digests_equal(&first, &second));
}

/* For a name that is taken, or a file system that has no hard links. The lock makes looking and renaming one step. */
static bool replace_if_different(const char *finished, const char *path, Error *error)
{
    AUTO_FREE char *folder = path_folder(path);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    bool ok = have_same_content(path, finished) || rename(finished, path) == 0 ||
              failure(error, "%s: cannot write: %s", path, strerror(errno));
    if (lock >= 0)
        close(lock);
    return ok;
}

bool cache_publish(const char *finished, const char *path, Error *error)
{
    /* Unlike a rename, a link never replaces a file, even between machines that share no locks. */
    if (link(finished, path) != 0 && !replace_if_different(finished, path, error))
        return false;
    unlink(finished);
    return true;
}

bool cache_commit(AtomicFile *file, Error *error)
{
    bool written = fflush(file->stream) == 0 && !ferror(file->stream) && fsync(fileno(file->stream)) == 0;
    bool ok = written ? cache_publish(file->partial_path, file->path, error)
                      : failure(error, "%s: cannot write: %s", file->path, strerror(errno));
    atomic_file_abandon(file);
    return ok;
}

static bool write_entry(const char *path, const char *text, Error *error)
{
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    fputs(text, file.stream);
    Digest digest = digest_of_bytes(text, strlen(text));
    return cache_commit(&file, error) && cache_write_checksum(path, &digest, error);
}

bool cache_store(Cache *cache, const char *name, const char *text, Error *error)
{
    AUTO_FREE char *path = cache_place(cache, name, error);
    return path && write_entry(path, text, error);
}

void cache_offer(const Cache *cache, const char *name, const char *text)
{
    Error ignored;
    AUTO_FREE char *path = place_in_folder(cache, name, &ignored);
    if (path)
        write_entry(path, text, &ignored);
}

void cache_link(const char *path, const char *alias)
{
    Error ignored;
    if (!have_same_content(alias, path)) {
        unlink(alias);
        if (link(path, alias) != 0 && (errno == EEXIST || !copy_file(path, alias, &ignored)))
            return;
    }
    Digest digest = recorded_digest(path);
    cache_write_checksum(alias, &digest, &ignored);
}

char *cache_find_verified(const Cache *cache, const char *name)
{
    AUTO_FREE char *path = cache_find(cache, name);
    Digest digest;
    Error ignored;
    if (!path || !cache_verify(cache, path, digest_of_file(path, &digest, &ignored) ? &digest : NULL))
        return NULL;
    return TAKE(path);
}

static bool has_digest(const char *path, const Digest *digest)
{
    Digest found = recorded_digest(path);
    return digests_equal(&found, digest) && digest_of_file(path, &found, &(Error){0}) && digests_equal(&found, digest);
}

char *cache_find_by_digest(const Cache *cache, const char *subfolder, const Digest *digest)
{
    AUTO_FREE char *folder = cache_find(cache, subfolder);
    DIR *entries = folder ? opendir(folder) : NULL;
    if (!entries)
        return NULL;
    char *found = NULL;
    for (struct dirent *entry; !found && (entry = readdir(entries));) {
        AUTO_FREE char *path = path_join(folder, entry->d_name);
        if (has_digest(path, digest))
            found = TAKE(path);
    }
    closedir(entries);
    return found;
}
