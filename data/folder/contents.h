/* Looks into a file of a folder, and takes it if it holds text. */
#pragma once

#include "data/folder/listing.h"
#include "data/read/text_files.h"

typedef enum {
    HOLDS_TEXT,
    HOLDS_BINARY,   /* a NUL anywhere, once it is converted */
    HOLDS_NO_FIELD, /* JSON, CSV or Parquet with no text in data.field, such as a package.json */
    CONTENT_KINDS
} Contents;

/* With HOLDS_NO_FIELD, `error` says what is missing. It returns false for a damaged file, and for a Git LFS pointer
 * that may stand for text. */
bool take_if_text(TextFiles *files, const Entry *entry, Contents *contents, Error *error);
