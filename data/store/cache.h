/* The cache in $XDG_CACHE_HOME/hslm, or ~/.cache/hslm, which only its owner may enter. An entry appears whole, and a
 * name always stands for the same content, so processes can share the cache. The caller frees returned paths. */
#pragma once

#include "base/atomic_file.h"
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

/* Returns an entry in this subfolder whose content has the digest, whatever its name; or NULL. */
char *cache_find_by_digest(const Cache *cache, const char *subfolder, const Digest *digest);

/* These move a finished file to its place in the cache. If the same content is there already, that file stays: another
 * job may have it open, and on NFS would lose it. cache_commit takes the place of atomic_file_commit. */
bool cache_publish(const char *finished, const char *path, Error *error);
bool cache_commit(AtomicFile *file, Error *error);

/* These write an entry and its checksum. cache_offer silently does nothing if the cache's folder cannot be written. */
bool cache_store(Cache *cache, const char *name, const char *text, Error *error);
void cache_offer(const Cache *cache, const char *name, const char *text);

/* Gives an entry a second name, if it can. Another file of that name is replaced, unless it has the same content. */
void cache_link(const char *path, const char *alias);

/* Records an entry's SHA-256 in PATH.sha256. An entry must not be used without it. */
bool cache_write_checksum(const char *path, const Digest *digest, Error *error);

/* Returns whether `digest` is the one recorded for the entry, and reports a damaged entry. A NULL digest means that the
 * entry could not be read. */
bool cache_verify(const Cache *cache, const char *path, const Digest *digest);
