#include "diagnose/inspect/data_summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/memory.h"
#include "data/ngram.h"

bool is_merges_file(const char *path)
{
    char start[128];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    bool is_empty = size == 0 && !ferror(file); /* which is how a vocabulary of bytes alone is written */
    fclose(file);
    Error ignored;
    char *text = text_to_utf8(start, size, &size, &ignored);
    char left[8], right[8];
    bool found = is_empty || (text && sscanf(text, " %6[0-9]%*[ \t]%6[0-9]", left, right) == 2);
    free(text);
    return found;
}

typedef struct {
    Sink sink;
    uint32_t counts[VOCAB_MAX];
} Histogram;

static bool count_ids(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Histogram *histogram = (Histogram *)sink;
    for (size_t i = 0; i < count; i++)
        histogram->counts[tokens[i]]++;
    return true;
}

static bool add_counts(cJSON *summary, const TokenFile *file, const Tokenizer *tokenizer, Error *error)
{
    Histogram *histogram = allocate(1, sizeof *histogram);
    histogram->sink.write = count_ids;
    bool ok = token_file_stream(file, &histogram->sink, error);
    double distinct = 0, bytes = 0;
    for (size_t id = 0; id < VOCAB_MAX; id++) {
        distinct += histogram->counts[id] > 0;
        bytes += tokenizer ? (double)histogram->counts[id] * tokenizer_token_size(tokenizer, id) : 0;
    }
    free(histogram);
    cJSON_AddStringToObject(summary, "kind", "tokens");
    cJSON_AddNumberToObject(summary, "tokens", (double)file->count);
    cJSON_AddNumberToObject(summary, "documents", (double)file->documents);
    cJSON_AddNumberToObject(summary, "distinct_ids", distinct);
    if (file->count)
        cJSON_AddNumberToObject(summary, "largest_id", (double)file->vocab - 1);
    if (tokenizer)
        cJSON_AddNumberToObject(summary, "bytes", bytes);
    if (tokenizer && file->count)
        cJSON_AddNumberToObject(summary, "bytes_per_token", bytes / (double)file->count);
    cJSON_AddStringToObject(summary, "sha256", file->digest.hex);
    return ok;
}

static bool add_losses(cJSON *summary, const TokenFile *train, const char *valid_path, size_t vocab, Error *error)
{
    TokenFile valid;
    NgramLosses losses;
    bool ok = token_file_open(&valid, valid_path, vocab, error) && ngram_losses(train, &valid, &losses, error);
    if (ok) {
        cJSON_AddNumberToObject(summary, "valid_tokens", (double)valid.count);
        cJSON_AddNumberToObject(summary, "unigram_loss", losses.unigram);
        cJSON_AddNumberToObject(summary, "bigram_loss", losses.bigram);
        cJSON_AddNumberToObject(summary, "trigram_loss", losses.trigram);
    }
    token_file_close(&valid);
    return ok;
}

cJSON *summarize_tokens(const char *path, const char *valid_path, const Tokenizer *tokenizer, Error *error)
{
    size_t vocab = tokenizer ? tokenizer_vocab(tokenizer) : VOCAB_MAX;
    cJSON *summary = cJSON_CreateObject();
    TokenFile file;
    bool ok = token_file_open(&file, path, vocab, error) && add_counts(summary, &file, tokenizer, error) &&
              (!valid_path || add_losses(summary, &file, valid_path, vocab, error));
    token_file_close(&file);
    if (ok)
        return summary;
    cJSON_Delete(summary);
    return NULL;
}

cJSON *summarize_token_file(const char *path, const char *valid_path, const char *merges_path, Error *error)
{
    Tokenizer *tokenizer = merges_path ? tokenizer_read(merges_path, error) : NULL;
    cJSON *summary = tokenizer || !merges_path ? summarize_tokens(path, valid_path, tokenizer, error) : NULL;
    tokenizer_destroy(tokenizer);
    return summary;
}

cJSON *summarize_merges_file(const char *path, Error *error)
{
    Digest digest;
    Tokenizer *tokenizer = tokenizer_read(path, error);
    if (!tokenizer || !digest_of_file(path, &digest, error)) {
        tokenizer_destroy(tokenizer);
        return NULL;
    }
    double longest = 0, total = 0;
    for (size_t id = 0; id < tokenizer_vocab(tokenizer); id++) {
        size_t size = tokenizer_token_size(tokenizer, (Token)id);
        longest = size > longest ? size : longest;
        total += tokenizer_token_size(tokenizer, id);
    }
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddStringToObject(summary, "kind", "merges");
    cJSON_AddNumberToObject(summary, "merges", (double)(tokenizer_vocab(tokenizer) - TOKEN_FIRST_MERGE));
    cJSON_AddNumberToObject(summary, "vocab", (double)tokenizer_vocab(tokenizer));
    cJSON_AddNumberToObject(summary, "longest_token_bytes", longest);
    cJSON_AddNumberToObject(summary, "mean_token_bytes",
                            total / (double)(tokenizer_vocab(tokenizer) - TOKEN_FIRST_BYTE));
    cJSON_AddStringToObject(summary, "sha256", digest.hex);
    tokenizer_destroy(tokenizer);
    return summary;
}
