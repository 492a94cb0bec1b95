/* Extracts a zip or a tar, compressed or not, so that it can be read like a folder. */
#pragma once

#include "base/error.h"

enum { ARCHIVE_MEMBERS_MAX = 200000 };

/* `name` is the member's path in the archive, with no "/" or "./" at its start. It is only a label: it may hold ".."
 * and any bytes. `path` is the file with its content, which hard links share. It is NULL for a symbolic link, a pipe or
 * a device. Both last only for the call. */
typedef bool MemberVisitor(void *context, const char *name, const char *path, Error *error);

/* Writes the members to files named by numbers in `folder`, which must exist and be empty. The caller removes them,
 * also after a failure. Once the whole archive has proved intact, this visits all members but folders, in the order of
 * a walk that sorts each folder by name. Of members with one name the last counts, as when tar extracts them. */
bool extract_archive(const char *path, const char *name, const char *folder, MemberVisitor *visit, void *context,
                     Error *error);
