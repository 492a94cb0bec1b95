#include "base/paths.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0])
        return copy_text(name);
    return format_text("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

char *path_folder(const char *path)
{
    AUTO_FREE char *scratch = copy_text(path);
    return copy_text(dirname(scratch));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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

bool path_holds_bytes(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

char *path_absolute(const char *folder, const char *path)
{
    AUTO_FREE char *whole = path_join(folder ? folder : "", path);
    for (size_t length = strlen(whole); length > 1 && whole[length - 1] == '/'; length--)
        whole[length - 1] = '\0';
    char *resolved = path_is_folder(whole) ? realpath(whole, NULL) : NULL;
    if (resolved)
        return resolved;
    AUTO_FREE char *parent = path_folder(whole);
    if (strcmp(parent, whole) == 0 || strlen(whole) >= PATH_MAX)
        return TAKE(whole);
    AUTO_FREE char *absolute_parent = path_absolute(NULL, parent);
    return path_join(absolute_parent, path_name(whole));
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool paths_are_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_file(&first, &second);
}

char *path_moved_along(const char *path, const char *old_folder, const char *new_folder)
{
    size_t length = strlen(old_folder);
    if (length <= 1)
        return path_join(new_folder, path + (path[0] == '/'));
    if (strncmp(path, old_folder, length) == 0 && path[length] == '/')
        return path_join(new_folder, path + length + 1);
    AUTO_FREE char *old_parent = path_folder(old_folder);
    AUTO_FREE char *new_parent = path_folder(new_folder);
    return path_moved_along(path, old_parent, new_parent);
}

bool path_is_visible_in(const char *path, const char *folder)
{
    AUTO_FREE char *inner = path_absolute(NULL, path);
    AUTO_FREE char *outer = path_absolute(NULL, folder);
    size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
    return strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/') &&
           !strstr(inner + length, "/.");
}

/* stat() alone would take /dev/stdout for a plain file while the stream is redirected to one. */
static bool links_to_standard_stream(const char *path)
{
    struct stat link, target, stream;
    if (lstat(path, &link) != 0 || !S_ISLNK(link.st_mode) || stat(path, &target) != 0)
        return false;
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && is_same_file(&stream, &target))
            return true;
    return false;
}

bool check_output_path(const char *flag, const char *path, Error *error)
{
    struct stat status;
    if ((stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || links_to_standard_stream(path))
        return refusal(error, "%s %s: this is a folder, a pipe or a device; name a file", flag, path);
    AUTO_FREE char *folder = path_folder(path);
    if (!path_is_folder(folder))
        return refusal(error, "%s %s: its folder does not exist", flag, path);
    return true;
}
