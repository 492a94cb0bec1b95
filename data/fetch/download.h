/* Downloads a file into the cache, with retries and resuming. It appears there only once it is whole and checked. */
#pragma once

#include "data/fetch/transfer.h"
#include "data/store/cache.h"

/* Returns the path of the cached file, which the caller frees, or NULL. `refresh` replaces a copy that is cached. */
char *download(Cache *cache, const Remote *remote, bool refresh, Error *error);

char *download_find(const Cache *cache, const Remote *remote); /* the same, or NULL if it is not cached; unchecked */

/* Makes the downloaded file at `path` the entry of another URL too. A cache that cannot be written is left as it is. */
void download_alias(const Cache *cache, const char *path, const Remote *other);
