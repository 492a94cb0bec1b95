/* The files that a text source is made of: one that was named, or those in a folder. */
#pragma once

#include <sys/stat.h>

#include "base/reporter.h"
#include "base/sha256.h"
#include "tokenizer/stream/sink.h"

typedef struct {
    char *path, *name; /* the name is for messages */
    bool is_json_lines;
    struct stat status; /* as it was found, to notice a change between two readings */
} TextFile;

/* Start with the first two set and the rest zeroed. */
typedef struct {
    const char *field; /* of JSON Lines */
    Reporter *reporter;
    TextFile *items;
    size_t count, room;
    size_t hidden_count, binary_count; /* skipped in folders */
    bool warned_of_bytes, warned_of_separator;
} TextFiles;

bool text_files_add(TextFiles *files, const char *path, const char *name, Error *error); /* refuses a binary file */
bool text_files_add_folder(TextFiles *files, const char *path, Error *error); /* recursively, in the order of names */
void text_files_destroy(TextFiles *files);

/* Adds all that decides the documents: each file's bytes and how it is read, but not its name. */
bool text_files_hash(const TextFiles *files, Hasher *hasher, Error *error);

/* Each file ends a document. `task` heads the progress reports. */
bool text_files_stream(TextFiles *files, Sink *sink, const char *task, uint64_t *document_count, Error *error);
