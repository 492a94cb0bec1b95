/* $XDG_CACHE_HOME/hslm, or ~/.cache/hslm. Entries appear by renaming, and a name always stands for the same content, so
 * processes need not know of each other. The caller frees returned paths. */
#pragma once

#include "base/reporter.h"
#include "base/sha256.h"

typedef struct {
    char *folder;  /* NULL if there is no home */
    char *scratch; /* a temporary folder of this process, made when first needed */
    bool bypassed; /* `folder` cannot be written, so new entries go to `scratch` */
    Reporter *reporter;
} Cache;

Cache cache_open(Reporter *reporter);
void cache_close(Cache *cache); /* removes the scratch folder; files that are open stay readable */

char *cache_find(const Cache *cache, const char *name);            /* NULL if there is no such entry */
char *cache_place(Cache *cache, const char *name, Error *error);   /* where to write one */
char *cache_scratch(Cache *cache, const char *name, Error *error); /* where to write what must not stay */

/* An entry counts only if its SHA-256 is the one recorded beside it. Checking says so if it is not; a NULL digest
 * stands for an entry that could not be read. */
bool cache_seal(const char *path, const Digest *digest, Error *error);
bool cache_check_seal(const Cache *cache, const char *path, const Digest *digest);

/* cache_find, for an entry that matches its seal. */
char *cache_find_sound(const Cache *cache, const char *name);
