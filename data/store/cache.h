/* The cache in $XDG_CACHE_HOME/hslm, or ~/.cache/hslm. An entry appears by a rename, and a name always stands for the
 * same content, so processes can share the cache without coordinating. The caller frees returned paths. */
#pragma once

#include "base/reporter.h"
#include "base/sha256.h"

typedef struct {
    char *folder;  /* NULL if neither XDG_CACHE_HOME nor HOME is set */
    char *scratch; /* a temporary folder of this process, made when first needed */
    bool bypassed; /* `folder` cannot be written, so new entries go to `scratch` */
    Reporter *reporter;
} Cache;

Cache cache_open(Reporter *reporter);
void cache_close(Cache *cache); /* removes the scratch folder; files that are open stay readable */

/* These return a path, or NULL. */
char *cache_find(const Cache *cache, const char *name);            /* an entry that exists */
char *cache_find_verified(const Cache *cache, const char *name);   /* an entry that also passes cache_verify */
char *cache_place(Cache *cache, const char *name, Error *error);   /* where to write an entry */
char *cache_scratch(Cache *cache, const char *name, Error *error); /* where to write a temporary file */

/* Gives an entry a second name, if it can. Another file of that name is replaced, unless it has the same content. */
void cache_link(const char *path, const char *alias);

/* Records an entry's SHA-256 in PATH.sha256. An entry must not be used without it. */
bool cache_write_checksum(const char *path, const Digest *digest, Error *error);

/* Returns whether `digest` is the one recorded for the entry, and reports a damaged entry. A NULL digest means that the
 * entry could not be read. */
bool cache_verify(const Cache *cache, const char *path, const Digest *digest);
