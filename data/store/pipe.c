#include "data/store/pipe.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/memory.h"

bool path_is_pipe(const char *path)
{
    static const char *const descriptors[] = {"/dev/stdin", "/dev/fd/*", "/proc/*/fd/*"};
    for (size_t i = 0; i < LENGTH(descriptors); i++)
        if (fnmatch(descriptors[i], path, FNM_PATHNAME) == 0)
            return true;
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}
