/* Reads a zip or a tar as the folder that it holds. The members are extracted to the cache's scratch folder. */
#pragma once

#include "data/folder/listing.h"
#include "data/store/cache.h"

bool holds_archive(const char *path, const char *name); /* by its bytes; it never reads from a pipe */

bool list_archive(Listing *listing, const char *path, const char *name, Cache *cache, Error *error);

/* Replaces each file that is named as an archive, and is one, with its members. */
bool open_archives(Listing *listing, Cache *cache, Error *error);
