/* The formats of text files. Each turns a file's blocks of UTF-8 into documents. */
#pragma once

#include "data/read/input.h"
#include "tokenizer/stream/documents.h"

/* What a format keeps while it reads one file. Set the first three fields and zero the rest. Free `held` at the end. */
typedef struct {
    const char *name, *field;
    Documents *documents;
    char *held; /* the start of a record that the block did not finish */
    size_t held_size, held_room;
    uint64_t lines_done;
    uint64_t nul_line;       /* the first line with an escape that stands for NUL, or 0 */
    uint64_t separator_line; /* the first line with a separator that was read as text, or 0 */
} Parsing;

typedef struct {
    const char *extensions[3];                                            /* NULL where unused */
    bool (*recognizes)(const char *text, size_t size, const char *field); /* by the first block; may be NULL */
    bool has_fields;                                                      /* data.field chooses the text */
    const char *cache_tag; /* tells its cached tokens from another format's; NULL only in the first two formats */
    bool (*add)(Parsing *parsing, const Input *input, Error *error); /* a block, which may end anywhere in a record */
    bool (*end)(Parsing *parsing, Error *error);                     /* the end of the file */
} TextFormat;

/* Goes by the name's extension, then by the first block. Any other file is plain text. */
const TextFormat *text_format_of(const char *path, const Input *input, const char *field);

bool has_extension(const char *path, const char *extension); /* ignores case, and a final ".gz" */
