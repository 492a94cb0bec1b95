/* The running program's own file, and file times. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/system.h"

static const char OWN_EXECUTABLE[] = "/proc/self/exe";

char *system_executable_path(Error *error)
{
    char *path = realpath(OWN_EXECUTABLE, NULL);
    if (!path)
        error_set(error, ERROR_FAILED, "cannot find this program's own file: %s: %s", OWN_EXECUTABLE, strerror(errno));
    return path;
}

bool system_executable_digest(Digest *digest, Error *error)
{
    return digest_of_file(OWN_EXECUTABLE, digest, error);
}

bool system_same_modification_time(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}
