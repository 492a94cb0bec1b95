/* Parquet is read from its end, so a compressed one is first written out. */
#pragma once

#include "data/read/text_format.h"
#include "data/store/cache.h"

/* Returns a copy of `path`, or the path of the file that was written to the cache's scratch folder. */
char *path_to_read(Cache *cache, const char *path, const Input *input, ReadFormat format, Error *error);
