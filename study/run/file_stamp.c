#include "study/run/file_stamp.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/os/system.h"

FileStamp file_stamp(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    FileStamp stamp;
    if (stat(path, &stamp.status) != 0)
        stamp = (FileStamp){0};
    free(path);
    return stamp;
}

bool file_has_changed(const char *folder, const char *name, const FileStamp *since)
{
    struct stat now = file_stamp(folder, name).status;
    return now.st_ino != since->status.st_ino || now.st_size != since->status.st_size ||
           !system_same_modification_time(&now, &since->status);
}
