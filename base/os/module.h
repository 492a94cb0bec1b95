/* Parts of hslm that need a library which the program must start without. They lie in PREFIX/lib/hslm. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* What a module shows begins with this, in every version: it works only with the program that it was built with. */
typedef struct {
    const char *commit;
    size_t table_size;
} ModuleStamp;

typedef struct {
    const char *file, *symbol;
    ModuleStamp stamp;
    const char *feature, *how_to_build; /* for a module that is not there */
    const char *name, *how_to_load;     /* for one whose libraries are not */
} ModuleRequest;

/* The module's symbol, or NULL with a refusal. It stays loaded, since such libraries clean up only at exit. */
const void *module_load(const ModuleRequest *request, Error *error);

bool module_is_installed(const char *file); /* loads nothing, so it is quick, and safe on a login node */

/* `path` within the tree that the program runs from: it is PREFIX/bin/hslm, in a build folder as when installed. */
char *path_in_prefix(const char *path, Error *error);
