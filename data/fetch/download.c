#include "data/fetch/download.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/url.h"
#include "data/fetch/hub.h"
#include "data/fetch/lfs.h"
#include "tokenizer/stream/documents.h"

enum { TRIES = 5, FILE_NAME_MAX = 64, LAST_DOCUMENT_MAX = 1 << 20 };
static const double FIRST_WAIT_SECONDS = 0.25, LONGEST_WAIT_SECONDS = 300; /* the Hub's rate limit lasts that long */

/* The name ends like the URL's path, because the extension says how to read the file. If the file's hash is known, the
 * name depends on that and not on the URL, so all mirrors share one entry. */
static char *entry_name(const Remote *remote)
{
    AUTO_FREE char *identity =
        format_text("%s %" PRIu64, remote->sha256 ? remote->sha256 : remote->url, remote->prefix);
    const char *last = strrchr(remote->name, '/') + 1;
    last += strlen(last) > FILE_NAME_MAX ? strlen(last) - FILE_NAME_MAX : 0;
    char *name = format_text("downloads/%.32s-%s", digest_of_bytes(identity, strlen(identity)).hex, last);
    for (char *at = strchr(name, '-'); *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '.')
            *at = '-';
    return name;
}

static void wait_before_retry(const PartialFile *file, int failures, const Error *error)
{
    double seconds = fmin(fmax(ldexp(FIRST_WAIT_SECONDS, failures - 1), file->retry_after), LONGEST_WAIT_SECONDS);
    report_note(file->reporter, "%s: %s; trying again in %g s", file->remote->name, error->message, seconds);
    struct timespec time = {(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
    nanosleep(&time, NULL);
}

static bool give_up(TransferOutcome outcome, const PartialFile *file, Error *error)
{
    if (outcome == TRANSFER_UNREACHABLE) {
        error_prepend(error, "no network, or the server is down (");
        error_append(error, "); to go on offline, use --data builtin, or copy the file here and give its path");
    } else if (outcome != TRANSFER_FAILED) {
        error_append(error, "; gave up after %d tries%s", TRIES, file->size ? ", and the same command resumes" : "");
    }
    return false;
}

/* Fetches the rest of the file. It gives up once TRIES requests in a row have brought nothing new. */
static bool fetch_rest(PartialFile *file, Error *error)
{
    const Remote *remote = file->remote;
    uint64_t wanted = remote->prefix ? remote->prefix : remote->size;
    if (wanted && file->size >= wanted)
        return true;
    uint64_t furthest = file->size, unconfirmed = UINT64_MAX;
    for (int failures = 0;;) {
        TransferOutcome outcome = transfer(file, error);
        if (outcome == TRANSFER_WHOLE)
            return true;
        if (outcome == TRANSFER_UNCONFIRMED && file->size == unconfirmed && file->size >= furthest) {
            file->unconfirmed = !remote->sha256;
            return true;
        }
        failures = file->size > furthest ? 1 : failures + 1;
        furthest = file->size > furthest ? file->size : furthest;
        if (outcome == TRANSFER_FAILED || failures == TRIES)
            return give_up(outcome, file, error);
        if (outcome == TRANSFER_UNCONFIRMED)
            unconfirmed = file->size;
        else
            wait_before_retry(file, failures, error);
    }
}

static bool cut_at_document_end(PartialFile *file, uint64_t prefix, Error *error)
{
    static const char end[] = "\n" DOCUMENT_SEPARATOR "\n";
    size_t size = prefix < LAST_DOCUMENT_MAX ? (size_t)prefix : LAST_DOCUMENT_MAX, kept = size;
    AUTO_FREE char *tail = allocate(size, 1);
    if (pread(file->descriptor, tail, size, (off_t)(prefix - size)) != (ssize_t)size)
        kept = 0;
    while (kept >= strlen(end) && memcmp(tail + kept - strlen(end), end, strlen(end)) != 0)
        kept--;
    if (kept < strlen(end))
        return failure(error, "the file has no %s lines, so it is not the one expected", DOCUMENT_SEPARATOR);
    return partial_file_truncate(file, prefix - size + kept, error);
}

static bool holds_lfs_pointer(const PartialFile *file)
{
    char start[LFS_POINTER_MAX];
    ssize_t size = pread(file->descriptor, start, sizeof start, 0);
    return size > 0 && is_lfs_pointer(start, (size_t)size);
}

static bool check_content(const Remote *remote, PartialFile *file, Digest *digest, Error *error)
{
    if (!file->size)
        return failure(error, "the server sent an empty file");
    if (holds_lfs_pointer(file))
        return refusal(
            error, "the server sent a Git LFS pointer, and not the file%s",
            hub_advice_on_page(remote->url, "; use the site's download link, or clone it and run `git lfs pull`"));
    if (remote->prefix)
        return cut_at_document_end(file, remote->prefix, error) && digest_of_file(file->path, digest, error);
    if (remote->size && file->size != remote->size)
        return failure(error, "the file should have %" PRIu64 " bytes, but %" PRIu64 " came", remote->size, file->size);
    if (!digest_of_file(file->path, digest, error))
        return false;
    if (remote->sha256 && strcasecmp(digest->hex, remote->sha256) != 0)
        return failure(error,
                       "its SHA-256 is %s, but should be %s; it was discarded, so check the address and try again",
                       digest->hex, remote->sha256);
    return true;
}

static bool fetch_checked(PartialFile *file, Digest *digest, Error *error)
{
    bool resumed = file->size > 0;
    report_note(file->reporter, "%s %s", resumed ? "resuming the download of" : "downloading", file->remote->name);
    if (!fetch_rest(file, error))
        return false;
    if (check_content(file->remote, file, digest, error))
        return true;
    if (!partial_file_truncate(file, 0, error) || !resumed)
        return false;
    return fetch_checked(file, digest, error); /* the part from an earlier process may have been bad */
}

/* An empty file beside an entry says that its end is in doubt, so that each use of it gets the warning. */
static char *doubt_path(const char *path)
{
    return format_text("%s.unconfirmed", path);
}

static bool is_in_doubt(const char *path)
{
    AUTO_FREE char *mark = doubt_path(path);
    return path_exists(mark);
}

static bool record_doubt(const char *path, bool unconfirmed, Error *error)
{
    AUTO_FREE char *mark = doubt_path(path);
    if (unconfirmed)
        return path_exists(mark) || write_file(mark, "", 0, error);
    unlink(mark);
    return true;
}

/* Completes the partial file, and moves it to `path`. */
static bool fetch_to(PartialFile *file, const char *path, Error *error)
{
    off_t size = file->descriptor < 0 ? -1 : lseek(file->descriptor, 0, SEEK_END);
    if (size < 0)
        return failure(error, "%s: cannot write: %s", file->path, strerror(errno));
    file->size = (uint64_t)size;
    Digest digest;
    if (!fetch_checked(file, &digest, error))
        return false;
    if (fsync(file->descriptor) != 0)
        return failure(error, "%s: cannot write: %s", path, strerror(errno));
    return record_doubt(path, file->unconfirmed, error) && cache_write_checksum(path, &digest, error) &&
           cache_publish(file->path, path, error);
}

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

/* Returns a descriptor that holds the lock, or -1 if the file system has no locks. */
static int lock_entry(const char *path, const Remote *remote, Reporter *reporter)
{
    AUTO_FREE char *lock_path = format_text("%s.lock", path);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    if (errno == EWOULDBLOCK) {
        report_note(reporter, "waiting for another process that is downloading %s", remote->name);
        if (flock(lock, LOCK_EX) == 0)
            return lock;
    }
    close(lock);
    return -1;
}

static bool is_intact(const char *path)
{
    Digest digest;
    return digest_of_file(path, &digest, &(Error){0}) && cache_verify(&(Cache){0}, path, &digest);
}

static bool fetch_entry(const Remote *remote, const char *path, bool refresh, Reporter *reporter, Error *error)
{
    AUTO(close_descriptor) int lock = lock_entry(path, remote, reporter);
    if (!refresh && is_intact(path)) /* another process fetched it meanwhile */
        return true;
    AUTO_FREE char *token = NULL;
    if (!hub_token_for(remote->url, &token, error))
        return false;

    /* Without a lock, each process needs its own partial file, and no later one can resume it. */
    AUTO_FREE char *partial_path = lock < 0 ? format_text("%s.%06x.partial", path, (unsigned)getpid() & 0xffffff)
                                            : format_text("%s.download", path);
    AUTO_FREE char *version_path = format_text("%s.version", partial_path);
    if (paths_are_same_file(partial_path, path)) /* a process was killed while it published the file */
        unlink(partial_path);
    AUTO(close_descriptor) int descriptor = open(partial_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    PartialFile file = {remote, token, reporter, partial_path, version_path, descriptor};
    bool ok = fetch_to(&file, path, error);
    if (ok || !file.size) { /* there is nothing to resume */
        unlink(partial_path);
        unlink(version_path);
    }
    return ok;
}

static char *find_or_fetch(Cache *cache, const Remote *remote, bool refresh, Error *error)
{
    AUTO_FREE char *name = entry_name(remote);
    AUTO_FREE char *path = refresh ? NULL : cache_find_verified(cache, name);
    if (path)
        return TAKE(path);
    if (url_hides_query(remote->url)) {
        error_set(error, ERROR_REFUSED,
                  "%s: not in the cache, and its query was not stored, as it may be secret; give the whole URL again",
                  remote->name);
        return NULL;
    }
    path = cache_place(cache, name, error);
    if (!path)
        return NULL;
    Error cause = {0}; /* apart from `error`, since a failed try leaves a message even if a later one succeeds */
    if (fetch_entry(remote, path, refresh, cache->reporter, &cause))
        return TAKE(path);
    error_set(error, cause.kind, "%s: %s", remote->name, cause.message);
    return NULL;
}

char *download(Cache *cache, const Remote *remote, bool refresh, Error *error)
{
    char *path = find_or_fetch(cache, remote, refresh, error);
    if (path && is_in_doubt(path))
        report_warning(cache->reporter, "unconfirmed_download",
                       "%s: the server gave no size, but sent the same amount twice; to be sure of the file, add "
                       "#sha256=HEX to the URL",
                       remote->name);
    return path;
}

char *download_find(const Cache *cache, const Remote *remote)
{
    AUTO_FREE char *name = entry_name(remote);
    return cache_find(cache, name);
}

void download_alias(const Cache *cache, const char *path, const Remote *other)
{
    AUTO_FREE char *name = entry_name(other), *folder = path_folder(path);
    AUTO_FREE char *alias = path_join(folder, path_name(name));
    if (strcmp(alias, path) == 0)
        return;
    int lock = lock_entry(alias, other, cache->reporter);
    record_doubt(alias, is_in_doubt(path), &(Error){0});
    cache_link(path, alias);
    close_descriptor(&lock);
}
