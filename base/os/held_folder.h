/* A folder that is held by its descriptor. A run or a study may be renamed while it works, and another may take its old
 * name, so it reaches its files through `path` and never through the name. */
#pragma once

#include "base/error.h"

typedef struct {
    char *name; /* as the user gave it; NULL while nothing is held */
    int descriptor;
    char path[32]; /* leads to the folder wherever that now is, but only in this process */
} HeldFolder;

bool held_folder_open(HeldFolder *folder, const char *name, Error *error);
void held_folder_close(HeldFolder *folder); /* also takes a zeroed one */

/* Returns the name to show: the user's while it still leads to the folder, and else the folder's present absolute path.
 * The caller frees it. */
char *held_folder_name(const HeldFolder *folder);

/* Puts the present name in the place of `path` in a message. It does nothing while no folder is held. */
void held_folder_name_in_error(const HeldFolder *folder, Error *error);
