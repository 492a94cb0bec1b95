#include "data/fetch/download.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "data/fetch/transfer.h"
#include "tokenizer/stream/documents.h"

enum { TRIES = 5, FILE_NAME_MAX = 64, LAST_DOCUMENT_MAX = 1 << 20 };
static const double FIRST_WAIT_SECONDS = 0.25, LONGEST_WAIT_SECONDS = 60;

/* It ends like the URL's path, whose extension says how to read it. A known hash names a file on any mirror. */
static char *entry_name(const Remote *remote)
{
    char *identity = format_text("%s %" PRIu64, remote->sha256 ? remote->sha256 : remote->url, remote->prefix);
    const char *last = strrchr(remote->name, '/') + 1;
    last += strlen(last) > FILE_NAME_MAX ? strlen(last) - FILE_NAME_MAX : 0;
    char *name = format_text("downloads/%.32s-%s", digest_of_bytes(identity, strlen(identity)).hex, last);
    for (char *at = strchr(name, '-'); *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '.')
            *at = '-';
    free(identity);
    return name;
}

static void wait_before_retry(const Remote *remote, int failures, double asked, Reporter *reporter, const Error *error)
{
    double seconds = fmin(fmax(ldexp(FIRST_WAIT_SECONDS, failures - 1), asked), LONGEST_WAIT_SECONDS);
    report_note(reporter, "%s: %s; trying again in %g s", remote->name, error->message, seconds);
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

/* Tries until TRIES requests in a row have brought nothing new. */
static bool fetch_rest(const Remote *remote, PartialFile *file, Reporter *reporter, Error *error)
{
    if (file->size && file->size >= (remote->prefix ? remote->prefix : remote->size ? remote->size : UINT64_MAX))
        return true;
    Libcurl curl;
    if (!libcurl_load(&curl, error))
        return false;
    uint64_t furthest = file->size, unconfirmed = UINT64_MAX;
    for (int failures = 0;;) {
        TransferResult result = transfer(&curl, remote, file, reporter, error);
        if (result.outcome == TRANSFER_WHOLE)
            return true;
        if (result.outcome == TRANSFER_UNCONFIRMED && file->size == unconfirmed && file->size >= furthest) {
            if (!remote->sha256)
                report_note(reporter,
                            "%s: the server gives no size, but sent the same amount twice; to be sure of the file, "
                            "add #sha256=HEX to the URL",
                            remote->name);
            return true;
        }
        failures = file->size > furthest ? 1 : failures + 1;
        furthest = file->size > furthest ? file->size : furthest;
        if (result.outcome == TRANSFER_FAILED || failures == TRIES)
            return give_up(result.outcome, file, error);
        if (result.outcome == TRANSFER_UNCONFIRMED)
            unconfirmed = file->size;
        else
            wait_before_retry(remote, failures, result.retry_after, reporter, error);
    }
}

static bool cut_at_document_end(PartialFile *file, uint64_t prefix, Error *error)
{
    static const char end[] = "\n" DOCUMENT_SEPARATOR "\n";
    size_t size = prefix < LAST_DOCUMENT_MAX ? (size_t)prefix : LAST_DOCUMENT_MAX, kept = size;
    char *tail = allocate(size, 1);
    if (pread(file->descriptor, tail, size, (off_t)(prefix - size)) != (ssize_t)size)
        kept = 0;
    while (kept >= strlen(end) && memcmp(tail + kept - strlen(end), end, strlen(end)) != 0)
        kept--;
    free(tail);
    if (kept < strlen(end))
        return failure(error, "the file has no %s lines, so it is not the one expected", DOCUMENT_SEPARATOR);
    return partial_file_truncate(file, prefix - size + kept, error);
}

static bool check_content(const Remote *remote, PartialFile *file, Digest *digest, Error *error)
{
    if (!file->size)
        return failure(error, "the server sent an empty file");
    if (remote->prefix)
        return cut_at_document_end(file, remote->prefix, error) && digest_of_file(file->path, digest, error);
    if (remote->size && file->size != remote->size)
        return failure(error, "the file should have %" PRIu64 " bytes, but %" PRIu64 " came", remote->size, file->size);
    if (!digest_of_file(file->path, digest, error))
        return false;
    return !remote->sha256 || strcasecmp(digest->hex, remote->sha256) == 0 ||
           failure(error, "its SHA-256 is %s, but should be %s; it was discarded, so check the address and try again",
                   digest->hex, remote->sha256);
}

static bool fetch_checked(const Remote *remote, PartialFile *file, Digest *digest, Reporter *reporter, Error *error)
{
    bool resumed = file->size > 0;
    report_note(reporter, "%s %s", resumed ? "resuming the download of" : "downloading", remote->name);
    if (!fetch_rest(remote, file, reporter, error))
        return false;
    if (check_content(remote, file, digest, error))
        return true;
    /* What an earlier process left may be the part that is wrong. */
    return partial_file_truncate(file, 0, error) && resumed && fetch_checked(remote, file, digest, reporter, error);
}

static bool fetch_to(const Remote *remote, const char *path, const char *partial_path, Reporter *reporter, Error *error)
{
    char *version_path = format_text("%s.version", partial_path);
    PartialFile file = {partial_path, version_path, open(partial_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    off_t size = file.descriptor < 0 ? -1 : lseek(file.descriptor, 0, SEEK_END);
    file.size = size < 0 ? 0 : (uint64_t)size;
    Digest digest;
    bool ok = (size >= 0 || failure(error, "%s: cannot write: %s", partial_path, strerror(errno))) &&
              fetch_checked(remote, &file, &digest, reporter, error) && cache_seal(path, &digest, error) &&
              ((fsync(file.descriptor) == 0 && rename(partial_path, path) == 0) ||
               failure(error, "%s: cannot write: %s", path, strerror(errno)));
    if (ok || !file.size) {
        unlink(partial_path);
        unlink(version_path);
    }
    if (file.descriptor >= 0)
        close(file.descriptor);
    free(version_path);
    return ok;
}

/* Returns a descriptor to close, or -1 where the file system has no locks. */
static int lock_entry(const char *path, const Remote *remote, Reporter *reporter)
{
    char *lock_path = format_text("%s.lock", path);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    free(lock_path);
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

static bool fetch_entry(const Remote *remote, const char *path, Reporter *reporter, Error *error)
{
    bool existed = path_exists(path); /* and was damaged, or is to be refreshed */
    int lock = lock_entry(path, remote, reporter);
    char *partial_path = lock < 0 ? format_text("%s.%06x.partial", path, (unsigned)getpid() & 0xffffff)
                                  : format_text("%s.download", path);
    bool ok = (!existed && path_exists(path)) || fetch_to(remote, path, partial_path, reporter, error);
    if (lock >= 0)
        close(lock);
    free(partial_path);
    return ok;
}

char *download(Cache *cache, const Remote *remote, bool refresh, Error *error)
{
    char *name = entry_name(remote), *path = refresh ? NULL : cache_find_sound(cache, name);
    if (!path && (path = cache_place(cache, name, error))) {
        Error cause = {0}; /* tries that fail on the way leave their messages here */
        if (!fetch_entry(remote, path, cache->reporter, &cause)) {
            error_set(error, ERROR_FAILED, "%s: %s", remote->name, cause.message);
            free(path);
            path = NULL;
        }
    }
    free(name);
    return path;
}
