/* File names: joins, splits and resolves paths, and asks what they lead to. The caller frees each returned `char *`. */
#pragma once

#include "base/error.h"

char *path_join(const char *folder, const char *name); /* an absolute `name` is returned as it is */
char *path_folder(const char *path);                   /* "." if the path names no folder */
const char *path_name(const char *path);               /* what follows the last slash; points into `path` */

/* Resolves `path` against `folder`, or against the working folder if that is NULL. Links to folders are followed as far
 * as the folders exist. A file keeps its own name, since its extension may tell its format. */
char *path_absolute(const char *folder, const char *path);

/* Returns where `path` would be if it had moved together with a folder that went from `old_folder` to `new_folder`.
 * All three are absolute. */
char *path_moved_along(const char *path, const char *old_folder, const char *new_folder);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
bool path_holds_bytes(const char *path); /* false for a missing or an empty file */
bool paths_are_same_file(const char *a, const char *b);

/* Returns whether `path` is `folder`, or lies below it with no hidden name between them. It need not exist yet. */
bool path_is_visible_in(const char *path, const char *folder);

/* JSON holds only UTF-8, but a path may hold any bytes. path_to_text gives an absolute path that is not UTF-8 as a URI,
 * such as "file:///data/caf%E9.txt", and path_from_text reads such a URI. Both copy any other text as it is. */
char *path_to_text(const char *path);
char *path_from_text(const char *text);
