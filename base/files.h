/* Whole files and folders: reads, writes and copies files, and makes and removes folders. */
#pragma once

#include "base/atomic_file.h"
#include "base/paths.h"

bool make_folders(const char *path, Error *error); /* like `mkdir -p` */

/* Removes as much as it can of a folder and its contents. Links are removed, not followed. */
void remove_tree(const char *path);

/* Returns the whole file with a NUL after it; the caller frees it. A file of more than `limit` bytes is refused. */
char *read_file(const char *path, size_t limit, size_t *size, Error *error);

/* Both write atomically. copy_file streams, so `from` may be a pipe; of a plain file it copies the mode too. */
bool write_file(const char *path, const void *bytes, size_t size, Error *error);
bool copy_file(const char *from, const char *to, Error *error);
