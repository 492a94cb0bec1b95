/* Matches paths against globs, in which `*`, `?` and `[...]` stay within one name, and `**` is any folders. */
#pragma once

#include <stdbool.h>

/* Returns whether `path`, or a folder on the way to it, matches. For a folder it is enough that a file in it could. */
bool glob_reaches(const char *glob, const char *path, bool is_folder);

/* The same for a list of globs, separated by commas. One with no slash matches a name at any depth. */
bool globs_reach(const char *list, const char *path, bool is_folder);
bool globs_match(const char *list, const char *path); /* for a file */
