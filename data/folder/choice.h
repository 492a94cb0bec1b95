/* Chooses the files to read from a folder, a glob or an archive, and tells the user which. */
#pragma once

#include "data/read/text_files.h"

typedef struct {
    const char *path, *name; /* the name is for messages */
    bool wants_held_out;     /* of a data set that has such a split; otherwise its train split is taken */
    const char *left_out;    /* NULL, or a path whose held-out files are not taken, under any name */
} ChoiceRequest;

bool holds_files(const char *path, const char *name); /* a folder, a glob or an archive */

/* Adds the files, and refuses if there are none. *has_held_out tells of a data set with a held-out split. */
bool choose_files(TextFiles *files, const ChoiceRequest *request, bool *has_held_out, Error *error);
