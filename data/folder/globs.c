#include "data/folder/globs.h"

#include <fnmatch.h>

#include "base/memory.h"

static char *first_name(const char *path)
{
    return format_text("%.*s", (int)strcspn(path, "/"), path);
}

static const char *after_first_name(const char *path)
{
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

bool glob_reaches(const char *glob, const char *path, bool is_folder)
{
    if (!glob[0])
        return true;
    if (!path[0])
        return is_folder;
    AUTO_FREE char *pattern = first_name(glob), *name = first_name(path);
    const char *rest = after_first_name(glob);
    if (strcmp(pattern, ".") == 0)
        return glob_reaches(rest, path, is_folder);
    if (strcmp(pattern, "**") == 0)
        return glob_reaches(rest, path, is_folder) || glob_reaches(glob, after_first_name(path), is_folder);
    bool matches = strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
    return matches && glob_reaches(rest, after_first_name(path), is_folder);
}

bool globs_reach(const char *list, const char *path, bool is_folder)
{
    while (*(list += strspn(list, ", "))) {
        size_t size = strcspn(list, ","), kept = size;
        while (kept > 1 && strchr(" /", list[kept - 1]))
            kept--;
        AUTO_FREE char *glob = format_text("%s%.*s", memchr(list, '/', kept) ? "" : "**/", (int)kept, list);
        if (glob_reaches(glob, path, is_folder))
            return true;
        list += size;
    }
    return false;
}

bool globs_match(const char *list, const char *path)
{
    return globs_reach(list, path, false);
}
