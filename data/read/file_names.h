/* What a file's name says about its content. Case is ignored, and so is a last extension such as ".gz". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "data/read/read_options.h"

ReadFormat format_by_name(const char *path); /* READ_AUTO if the extension is not one of records */

bool is_named_as_archive(const char *path);
bool is_named_as_packed(const char *path); /* an archive, or compressed */
bool is_named_as_shard(const char *path);  /* JSON Lines or Parquet, which hold only data, unlike .json and .csv */
bool is_named_as_corpus(const char *path); /* records, an archive or plain text, and not code or markup */
bool is_named_as_media(const char *path);  /* an image, a sound, a model or the like */
bool is_named_as_binary(const char *path); /* media, compiled code or arrays of numbers */
bool is_named_as_code(const char *path);   /* a program's source, settings, manual or log */
bool is_named_as_card(const char *path);   /* a README, a licence or metadata, which describe the files around them */

bool has_extension(const char *path, const char *extensions); /* one of a list such as "csv tsv" */

/* Returns whether the `size` bytes at `word` are in a list such as "valid dev". */
bool is_among_words(const char *word, size_t size, const char *list);
