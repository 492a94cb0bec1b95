#include "base/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

/* stat() alone would take /dev/stdout for a plain file while the stream is redirected to one. */
static bool links_to_standard_stream(const char *path)
{
    struct stat link, target, stream;
    if (lstat(path, &link) != 0 || !S_ISLNK(link.st_mode) || stat(path, &target) != 0)
        return false;
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == target.st_dev && stream.st_ino == target.st_ino)
            return true;
    return false;
}

bool claim_output(const char *path, OutputRule rule, Error *error)
{
    struct stat status;
    if (!path[0])
        return refusal(error, "%s is empty", rule.flag);
    if ((stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || links_to_standard_stream(path))
        return refusal(error, "%s %s: this is a folder, a pipe or a device; name a file", rule.flag, path);
    AUTO_FREE char *folder = path_folder(path);
    if (!path_is_folder(folder))
        return refusal(error, "%s %s: its folder does not exist", rule.flag, path);
    for (size_t i = 0; i < LENGTH(rule.inputs); i++)
        if (rule.inputs[i] && paths_are_same_file(path, rule.inputs[i]))
            return refusal(error, "%s %s: this is also an input; name another file", rule.flag, path);
    if (path_holds_bytes(path) && !rule.recognizes(path))
        return refusal(error, "%s exists and is no %s; delete it, or choose another %s", path, rule.kind, rule.flag);
    remove_abandoned_partials(path);
    return true;
}
