/* Describes token files and merges files for `hslm inspect`. Each summary is a flat JSON object that the caller
 * deletes, or NULL on failure. */
#pragma once

#include "base/json.h"
#include "tokenizer/tokenizer.h"

bool is_merges_file(const char *path); /* judges by its first line */

/* The keys are kind, tokens, documents, distinct_ids, largest_id and sha256. A merges_path or a tokenizer adds bytes
 * and bytes_per_token. A valid_path adds valid_tokens, unigram_loss, bigram_loss and trigram_loss. Each may be NULL. */
cJSON *summarize_token_file(const char *path, const char *valid_path, const char *merges_path, Error *error);
cJSON *summarize_tokens(const char *path, const char *valid_path, const Tokenizer *tokenizer, Error *error);

/* The keys are kind, merges, vocab, longest_token_bytes, mean_token_bytes and sha256. */
cJSON *summarize_merges_file(const char *path, Error *error);
