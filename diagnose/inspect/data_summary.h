/* What `hslm inspect` shows of the data files, as flat JSON objects that the caller deletes. */
#pragma once

#include "base/json.h"
#include "tokenizer/tokenizer.h"

bool is_merges_file(const char *path); /* by its first line */

/* kind, tokens, documents, distinct_ids, largest_id, sha256. With merges_path also bytes and bytes_per_token. With
 * valid_path also valid_tokens, unigram_loss, bigram_loss and trigram_loss. Either path may be NULL. */
cJSON *summarize_token_file(const char *path, const char *valid_path, const char *merges_path, Error *error);
cJSON *summarize_tokens(const char *path, const char *valid_path, const Tokenizer *tokenizer, Error *error);

/* kind, merges, vocab, longest_token_bytes, mean_token_bytes, sha256. */
cJSON *summarize_merges_file(const char *path, Error *error);
