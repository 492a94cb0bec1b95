/* Downloads into the cache. A file gets its name there only once it is whole and checked. */
#pragma once

#include "data/fetch/remote.h"
#include "data/store/cache.h"

/* The path of the cached file, which the caller frees. With `refresh` a copy that is there already is replaced. */
char *download(Cache *cache, const Remote *remote, bool refresh, Error *error);
