/* Loads modules: parts of hslm that link to a library, such as CUDA or MPI, that the program must be able to start
 * without. They are shared objects in PREFIX/lib/hslm. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The table that a module exports begins with this stamp, in every version, because a module works only with the
 * program that it was built with. */
typedef struct {
    const char *commit;
    size_t table_size;
} ModuleStamp;

typedef struct {
    const char *file, *symbol;
    ModuleStamp stamp;                  /* what the module's stamp must be */
    const char *feature, *how_to_build; /* for the message if the module is missing */
    const char *name, *how_to_load;     /* for the message if its libraries are missing */
} ModuleRequest;

/* Returns the module's symbol, or NULL with a refusal. It stays loaded, since such libraries clean up only at exit. */
const void *module_load(const ModuleRequest *request, Error *error);

bool module_is_installed(const char *file); /* loads nothing, so it is quick, and safe on a login node */

/* Returns PREFIX/`path`; the caller frees it. The program is PREFIX/bin/hslm, both when built and when installed. */
char *path_in_prefix(const char *path, Error *error);
