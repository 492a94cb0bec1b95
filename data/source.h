/* A SOURCE: `builtin`, `tinystories`, `tinystories-full`, a URL, or the path of text, a folder or a token file. */
#pragma once

#include "data/read/text_files.h"
#include "data/store/cache.h"
#include "data/store/token_file.h"

typedef enum { PART_TRAIN, PART_HELD_OUT, PARTS } Part;
typedef enum { SOURCE_TEXT, SOURCE_TOKENS, SOURCE_STORIES } SourceKind;

typedef struct {
    const char *source;
    Part part;         /* of a named source; others have just one */
    const char *field; /* of JSON Lines; NULL or "" means "text" */
    size_t vocab;      /* that a token file must keep to */
    bool refresh;      /* download again */
} SourceRequest;

typedef struct {
    char *name; /* for messages */
    char *path; /* where it lies on this machine; NULL for generated stories */
    SourceKind kind;
    Part part;
    TextFiles files;
    TokenFile tokens;
    Reporter *reporter;
} Source;

bool source_is_path(const char *source);  /* false for a name such as "builtin", and for a URL */
bool source_is_named(const char *source); /* and so has a held-out part of its own */

/* Downloads what it must. The source is of use while the cache is open. A failure leaves nothing to close. */
bool source_open(Source *source, const SourceRequest *request, Cache *cache, Error *error);
void source_close(Source *source); /* also takes a zeroed one */

bool source_digest(const Source *source, Digest *digest, Error *error); /* of all that decides its stream */

/* Writes its stream, as often as it is asked: bytes' ids and EOS, or a token file's ids. Refuses an empty one. */
bool source_stream(Source *source, Sink *sink, const char *task, Error *error);
