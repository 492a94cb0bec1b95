/* Finds and reads the files of a text source: a single file, or all those in a folder. */
#pragma once

#include <sys/stat.h>

#include "base/reporter.h"
#include "base/sha256.h"
#include "data/read/text_format.h"

typedef struct {
    char *path, *name; /* the name is for messages */
    const TextFormat *format;
    struct stat status; /* when it was found, to notice a later change */
} TextFile;

/* What a text may hold that was probably not meant. */
typedef enum { ODDITY_NUL, ODDITY_NOT_UTF8, ODDITY_SEPARATOR, ODDITIES } Oddity;

typedef struct {
    uint64_t file, line; /* an index into `items`, and a line from 1; line 0 means nowhere */
} TextPlace;

/* Set the first two fields and zero the rest. */
typedef struct {
    const char *field; /* of JSON Lines */
    Reporter *reporter;
    TextFile *items;
    size_t count, room;
    size_t hidden_count, binary_count; /* skipped in folders */
    bool were_read;
    TextPlace oddities[ODDITIES]; /* where reading first found each */
} TextFiles;

bool text_files_add(TextFiles *files, const char *path, const char *name, Error *error); /* refuses a binary file */
bool text_files_add_folder(TextFiles *files, const char *path, Error *error); /* recursively, in the order of names */
void text_files_destroy(TextFiles *files);

/* Hashes everything that determines the documents: each file's bytes and how it is read, but not its name. */
bool text_files_hash(const TextFiles *files, Hasher *hasher, Error *error);

/* Writes the files as one text stream, in which each file ends a document. `task` labels the progress reports. */
bool text_files_stream(TextFiles *files, Sink *sink, const char *task, uint64_t *document_count, Error *error);

void text_files_warn(
    const TextFiles *files); /* of the oddities, and of files that were not read as their names suggest */
