/* A source: `builtin`, `tinystories`, `tinystories-full`, a URL, a glob, or the path of a file or a folder. */
#pragma once

#include "data/read/read_options.h"
#include "data/read/text_files.h"
#include "data/store/cache.h"
#include "data/store/token_file.h"

typedef enum { PART_TRAIN, PART_HELD_OUT, PARTS } Part;
typedef enum { SOURCE_TEXT, SOURCE_TOKENS, SOURCE_STORIES } SourceKind;

typedef struct {
    const char *source;
    Part part; /* which part, if source_has_held_out; any other source is opened whole */
    ReadOptions read;
    size_t vocab;         /* a token file's ids must be below this */
    bool refresh;         /* download it even if it is cached */
    bool only_fetches;    /* find or download it, and do not look into it */
    const char *left_out; /* NULL or "", or a source whose files are left out of a folder or a glob, under any name */
} SourceRequest;

typedef struct {
    char *name; /* for messages */
    char *path; /* the local file, folder or glob; NULL for generated stories */
    SourceKind kind;
    Part part;
    bool has_held_out;
    TextFiles files;  /* if it is text */
    TokenFile tokens; /* if it is a token file */
    Reporter *reporter;
} Source;

bool source_is_path(const char *source);  /* false for a name such as "builtin", and for a URL */
bool source_is_named(const char *source); /* a named source has its own held-out part */

/* Downloads the source if needed. The cache must stay open while it is used. A failure leaves nothing to close. */
bool source_open(Source *source, const SourceRequest *request, Cache *cache, Error *error);
void source_close(Source *source); /* also takes a zeroed one */

/* True for a named source, and for a data set with a held-out split. That part is then opened with PART_HELD_OUT. */
bool source_has_held_out(const Source *source);

/* Hashes everything that determines the source's stream. */
bool source_digest(const Source *source, Digest *digest, Error *error);

/* Writes a text stream, or a token file's ids, and refuses an empty source. It may be called again. `task` is the label
 * of the progress reports. */
bool source_stream(Source *source, Sink *sink, const char *task, Error *error);
