#include "base/os/held_folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/paths.h"

bool held_folder_open(HeldFolder *folder, const char *name, Error *error)
{
    *folder = (HeldFolder){.descriptor = open(name, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (folder->descriptor < 0)
        return failure(error, "%s: %s", name, strerror(errno));
    folder->name = copy_text(name);
    snprintf(folder->path, sizeof folder->path, "/proc/self/fd/%d", folder->descriptor);
    return true;
}

void held_folder_close(HeldFolder *folder)
{
    if (folder->name)
        close(folder->descriptor);
    free(folder->name);
    *folder = (HeldFolder){0};
}

char *held_folder_name(const HeldFolder *folder)
{
    char *moved = paths_are_same_file(folder->name, folder->path) ? NULL : realpath(folder->path, NULL);
    return moved ? moved : copy_text(folder->name);
}

void held_folder_name_in_error(const HeldFolder *folder, Error *error)
{
    if (!folder->name)
        return;
    AUTO_FREE char *name = held_folder_name(folder);
    Error cause = *error;
    const char *rest = cause.message;
    error->message[0] = '\0';
    for (const char *found; (found = strstr(rest, folder->path));) {
        const char *end = found + strlen(folder->path);
        bool is_other_descriptor = isdigit((unsigned char)*end);
        error_append(error, "%.*s%s", (int)(found - rest), rest, is_other_descriptor ? folder->path : name);
        rest = end;
    }
    error_append(error, "%s", rest);
}
