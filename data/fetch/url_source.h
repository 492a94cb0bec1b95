/* The sources that are downloaded: a URL as the user typed it, and TinyStories. */
#pragma once

#include "data/store/cache.h"

bool is_url(const char *source);   /* http or https */
char *public_url(const char *url); /* without its user, password and query; the caller frees it */

/* These return the path of the cached file, which the caller frees, or NULL. `refresh` replaces a cached copy. */
char *fetch_url(Cache *cache, const char *url, bool refresh, Error *error);
char *fetch_tinystories(Cache *cache, bool held_out, bool in_full, bool refresh, Error *error);

/* Lets a cached download be found by its concealed URL. Call it before the last copy of the whole URL is erased. */
void keep_download(const char *concealed);
