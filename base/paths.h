/* Paths that must still lead to the same file later, or from another working folder. The caller frees results. */
#pragma once

#include "base/error.h"

/* `path`, relative to `folder` (NULL: the working folder), from the root. Links are followed as far as the folders
 * exist; a file keeps its own name, which may say what kind it is. */
char *path_absolute(const char *folder, const char *path);

const char *path_name(const char *path); /* what follows the last slash; points into `path` */
bool paths_are_same_file(const char *a, const char *b);

/* Where `path` would lie now, had it moved along with a folder that went from `old_folder` to `new_folder`. All three
 * are absolute. */
char *path_moved_along(const char *path, const char *old_folder, const char *new_folder);

/* Whether `path` is `folder` or lies below it, with no hidden name between them. It need not exist yet. */
bool path_is_visible_in(const char *path, const char *folder);

/* Refuses a file that a user names for a result, unless renaming a new file over it is harmless: its folder exists, and
 * it is no folder, pipe, device or link to one of our standard streams. */
bool check_output_path(const char *flag, const char *path, Error *error);

bool path_holds_bytes(const char *path); /* false for a missing or an empty file */
