/* File contents: reads small files, writes files atomically, and makes and removes folders. */
#pragma once

#include <stdio.h>

#include "base/paths.h"

bool make_folders(const char *path, Error *error); /* like `mkdir -p` */

/* Removes as much as it can of a folder and its contents. Links are removed, not followed. */
void remove_tree(const char *path);

/* Returns the whole file with a NUL after it; the caller frees it. A file of more than `limit` bytes is refused. */
char *read_file(const char *path, size_t limit, size_t *size, Error *error);

/* A file that appears whole or not at all. Write to `stream` without checking, then commit or abandon. Until the commit
 * the bytes are in PATH.XXXXXX.partial, so two processes may write the same path at once. */
typedef struct {
    FILE *stream;
    char *path, *partial_path;
} AtomicFile;

bool atomic_file_open(AtomicFile *file, const char *path, Error *error);
bool atomic_file_commit(AtomicFile *file, Error *error); /* reports any earlier failed write; always closes */
void atomic_file_abandon(AtomicFile *file);              /* does nothing if the file is zeroed or committed */

/* Both write atomically. copy_file streams, so `from` may be a pipe. */
bool write_file(const char *path, const void *bytes, size_t size, Error *error);
bool copy_file(const char *from, const char *to, Error *error);
