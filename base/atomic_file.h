/* A file that appears whole or not at all. Write to `stream` without checking, then commit or abandon. Until the commit
 * the bytes are in PATH.XXXXXX.partial, so two processes may write the same path at once. A file that is replaced keeps
 * its mode and its group. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *stream;
    char *path, *partial_path;
} AtomicFile;

bool atomic_file_open(AtomicFile *file, const char *path, Error *error);

/* The same, but the file gets the mode of `model`, if that is a plain file, before anyone else can open it. */
bool atomic_file_open_like(AtomicFile *file, const char *path, const char *model, Error *error);

bool atomic_file_commit(AtomicFile *file, Error *error); /* reports any earlier failed write; always closes */
void atomic_file_abandon(AtomicFile *file);              /* does nothing if the file is zeroed or committed */

/* Removes this process's uncommitted files, when it is about to die. It is safe in a signal handler. */
void remove_own_partials(void);

/* Removes the uncommitted files for `path` whose writers have died. */
void remove_abandoned_partials(const char *path);
