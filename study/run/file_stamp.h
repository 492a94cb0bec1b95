/* Tells whether a file has been written since we last looked, with no trust in another machine's clock. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    struct stat status; /* zeros if there is no such file */
} FileStamp;

FileStamp file_stamp(const char *folder, const char *name);
bool file_has_changed(const char *folder, const char *name, const FileStamp *since);
