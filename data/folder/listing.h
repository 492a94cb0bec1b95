/* Lists the files of a folder or a glob, in the order of a walk that sorts each folder by name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "data/read/read_options.h"

typedef struct {
    char *path;     /* of its bytes; NULL for a broken link, a pipe or a device */
    char *name;     /* for messages */
    char *inner;    /* its path within the source */
    char *identity; /* the same under all of a file's names */
    uint64_t size;
    bool has_twin; /* see data_set_of */
} Entry;

/* Set `options` and zero the rest. */
typedef struct {
    const ReadOptions *options; /* `include` and `exclude` are NULL or not empty */
    Entry *items;
    size_t count, room;
    size_t hidden_count, excluded_count; /* a folder counts as one */
} Listing;

char *identity_of(const char *path); /* "" if there is no such file; the caller frees it */
bool is_glob(const char *path);      /* false if a file has that very name */

bool leads_to_files(const char *path); /* it exists, or is a glob with a match */

/* Returns whether a folder or a glob would take in a file, or any file of a folder, that may not exist yet. */
bool would_list(const char *source, const ReadOptions *options, const char *path, bool is_folder);

/* `path` is a folder or a glob. A glob that matches nothing is refused. */
bool list_files(Listing *listing, const char *path, Error *error);

/* Returns whether the file with this path within the source is wanted, and counts it if it is not. Any archive passes
 * data.include, since its members may match. */
bool listing_admits(Listing *listing, const char *inner);

void listing_add(Listing *listing, Entry entry); /* it takes over the strings */
void listing_keep(Listing *listing, bool (*keeps)(const Entry *entry, void *context), void *context);
void listing_destroy(Listing *listing);
