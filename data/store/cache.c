#include "data/store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { ABANDONED_AFTER_SECONDS = 24 * 60 * 60 };

Cache cache_open(Reporter *reporter)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    Cache cache = {.reporter = reporter};
    if (base && base[0])
        cache.folder = path_join(base, "hslm");
    else if (home && home[0])
        cache.folder = path_join(home, ".cache/hslm");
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
        char *path = cache->folder ? place_in(cache->folder, name, error) : NULL;
        if (path)
            return path;
        report_note(cache->reporter, "nothing will be cached (%s); set XDG_CACHE_HOME to a folder that you can write",
                    cache->folder ? error->message : "HOME is not set");
        *error = (Error){0};
        cache->bypassed = true;
    }
    return cache_scratch(cache, name, error);
}

bool cache_write_checksum(const char *path, const Digest *digest, Error *error)
{
    AUTO_FREE char *checksum_path = format_text("%s.sha256", path);
    return write_file(checksum_path, digest->hex, strlen(digest->hex), error);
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

static bool holds_content(const char *alias, const char *path, const Digest *digest)
{
    Digest found;
    return paths_are_same_file(alias, path) ||
           (digest_of_file(alias, &found, &(Error){0}) && digests_equal(&found, digest));
}

/* A file system that has no hard links gets a copy. */
static bool link_or_copy(const char *path, const char *alias)
{
    unlink(alias);
    return link(path, alias) == 0 || errno == EEXIST || copy_file(path, alias, &(Error){0});
}

void cache_link(const char *path, const char *alias)
{
    Digest digest = recorded_digest(path), recorded = recorded_digest(alias);
    if (!holds_content(alias, path, &digest) && !link_or_copy(path, alias))
        return;
    if (!digests_equal(&digest, &recorded))
        cache_write_checksum(alias, &digest, &(Error){0});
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
