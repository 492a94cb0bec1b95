#include "base/paths.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/memory.h"

#define FILE_SCHEME "file://"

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

bool paths_are_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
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

char *path_to_text(const char *path)
{
    size_t size = strlen(path);
    if (path[0] != '/' || utf8_valid_size(path, size) == size)
        return copy_text(path);
    char *text = allocate(sizeof FILE_SCHEME + 3 * size, 1), *end = stpcpy(text, FILE_SCHEME);
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        end += sprintf(end, isalnum(*byte) || strchr("/.-_", *byte) ? "%c" : "%%%02X", *byte);
    return text;
}

char *path_from_text(const char *text)
{
    if (strncmp(text, FILE_SCHEME "/", strlen(FILE_SCHEME "/")) != 0)
        return copy_text(text);
    char *path = allocate(strlen(text), 1), *end = path;
    for (const char *at = text + strlen(FILE_SCHEME); *at;) {
        bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *end++ = (char)(is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 3 : 1;
    }
    return path;
}
