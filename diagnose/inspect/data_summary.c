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

static bool add_counts(cJSON *summary, const TokenFile *file, const Merges *merges, Error *error)
{
    Histogram *histogram = allocate(1, sizeof *histogram);
    histogram->sink.write = count_ids;
    bool ok = token_file_stream(file, &histogram->sink, error);
    double distinct = 0, bytes = 0;
    for (size_t id = 0; id < VOCAB_MAX; id++) {
        distinct += histogram->counts[id] > 0;
        bytes += merges ? (double)histogram->counts[id] * merges->length[id] : 0;
    }
    free(histogram);
    cJSON_AddStringToObject(summary, "kind", "tokens");
    cJSON_AddNumberToObject(summary, "tokens", (double)file->count);
    cJSON_AddNumberToObject(summary, "documents", (double)file->documents);
    cJSON_AddNumberToObject(summary, "distinct_ids", distinct);
    if (file->count)
        cJSON_AddNumberToObject(summary, "largest_id", (double)file->vocab - 1);
    if (merges)
        cJSON_AddNumberToObject(summary, "bytes", bytes);
    if (merges && file->count)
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

cJSON *summarize_tokens(const char *path, const char *valid_path, const Merges *merges, Error *error)
{
    size_t vocab = merges ? merges->vocab : VOCAB_MAX;
    cJSON *summary = cJSON_CreateObject();
    TokenFile file;
    bool ok = token_file_open(&file, path, vocab, error) && add_counts(summary, &file, merges, error) &&
              (!valid_path || add_losses(summary, &file, valid_path, vocab, error));
    token_file_close(&file);
    if (ok)
        return summary;
    cJSON_Delete(summary);
    return NULL;
}

cJSON *summarize_token_file(const char *path, const char *valid_path, const char *merges_path, Error *error)
{
    Merges *merges = merges_path ? merges_read(merges_path, error) : NULL;
    cJSON *summary = merges || !merges_path ? summarize_tokens(path, valid_path, merges, error) : NULL;
    free(merges);
    return summary;
}

cJSON *summarize_merges_file(const char *path, Error *error)
{
    Digest digest;
    Merges *merges = merges_read(path, error);
    if (!merges || !digest_of_file(path, &digest, error)) {
        free(merges);
        return NULL;
    }
    double longest = 0, total = 0;
    for (size_t id = 0; id < merges->vocab; id++) {
        longest = merges->length[id] > longest ? merges->length[id] : longest;
        total += merges->length[id];
    }
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddStringToObject(summary, "kind", "merges");
    cJSON_AddNumberToObject(summary, "merges", (double)(merges->vocab - TOKEN_FIRST_MERGE));
    cJSON_AddNumberToObject(summary, "vocab", (double)merges->vocab);
    cJSON_AddNumberToObject(summary, "longest_token_bytes", longest);
    cJSON_AddNumberToObject(summary, "mean_token_bytes", total / (double)(merges->vocab - TOKEN_FIRST_BYTE));
    cJSON_AddStringToObject(summary, "sha256", digest.hex);
    free(merges);
    return summary;
}
