#include "data/store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/tree.h"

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

static char *find_in(const char *folder, const char *name)
{
    char *path = folder ? path_join(folder, name) : NULL;
    if (path && path_exists(path))
        return path;
    free(path);
    return NULL;
}

char *cache_find(const Cache *cache, const char *name)
{
    char *path = find_in(cache->scratch, name);
    return path ? path : find_in(cache->folder, name);
}

/* What killed processes left half written. */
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
    char *path = path_join(root, name), *folder = path_folder(path);
    bool ok = make_folders(folder, error) &&
              (access(folder, W_OK | X_OK) == 0 || failure(error, "%s: %s", folder, strerror(errno)));
    if (ok)
        remove_abandoned(folder);
    free(folder);
    if (ok)
        return path;
    free(path);
    return NULL;
}

char *cache_scratch(Cache *cache, const char *name, Error *error)
{
    if (!cache->scratch) {
        const char *root = getenv("TMPDIR");
        char *folder = path_join(root && root[0] ? root : "/tmp", "hslm-XXXXXX");
        if (!mkdtemp(folder)) {
            error_set(error, ERROR_FAILED, "%s: cannot make a temporary folder: %s; set TMPDIR", folder,
                      strerror(errno));
            free(folder);
            return NULL;
        }
        cache->scratch = folder;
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

bool cache_seal(const char *path, const Digest *digest, Error *error)
{
    char *seal_path = format_text("%s.sha256", path);
    bool ok = write_file(seal_path, digest->hex, strlen(digest->hex), error);
    free(seal_path);
    return ok;
}

bool cache_check_seal(const Cache *cache, const char *path, const Digest *digest)
{
    char *seal_path = format_text("%s.sha256", path);
    bool sealed = path_exists(seal_path); /* if not, another process may be just about to */
    size_t size;
    Error ignored;
    char *seal = sealed ? read_file(seal_path, sizeof digest->hex, &size, &ignored) : NULL;
    bool sound = seal && digest && strcmp(seal, digest->hex) == 0;
    if (sealed && !sound)
        report_note(cache->reporter, "%s: this cache entry is damaged, and is made again", path);
    free(seal);
    free(seal_path);
    return sound;
}

char *cache_find_sound(const Cache *cache, const char *name)
{
    char *path = cache_find(cache, name);
    Digest digest;
    Error ignored;
    if (path && cache_check_seal(cache, path, digest_of_file(path, &digest, &ignored) ? &digest : NULL))
        return path;
    free(path);
    return NULL;
}
