#include "data/ngram.h"

#include <math.h>

#include "base/hash_table.h"
#include "tokenizer/stream/sample.h"

enum { ORDERS = 3 };
static const double DISCOUNT = 0.75;

typedef struct {
    HashTable grams;    /* how often each was seen */
    HashTable contexts; /* how often each was followed by a token, and in the upper half by how many different ones */
} Counts;

/* Of the `length` tokens before `end`. The leading 1 keeps lengths apart. */
static uint64_t key_of(const Token *end, size_t length)
{
    uint64_t key = 1;
    for (const Token *token = end - length; token < end; token++)
        key = key << 16 | *token;
    return key;
}

static void count_grams(Counts *counts, const TokenSample *train)
{
    for (size_t i = 0; i < train->count; i++)
        for (size_t before = 0; before < ORDERS && before <= i; before++) {
            uint64_t is_new = ++*hash_table_at(&counts->grams, key_of(train->tokens + i + 1, before + 1)) == 1;
            *hash_table_at(&counts->contexts, key_of(train->tokens + i, before)) += is_new << 32 | 1;
        }
}

/* The chance of *token after `before` tokens of context, given its chance after one fewer. */
static double interpolate(const Counts *counts, const Token *token, size_t before, double shorter)
{
    uint64_t context = hash_table_get(&counts->contexts, key_of(token, before));
    if (!context)
        return shorter;
    double seen = (double)hash_table_get(&counts->grams, key_of(token + 1, before + 1));
    return (fmax(seen - DISCOUNT, 0) + DISCOUNT * (double)(context >> 32) * shorter) / (double)(uint32_t)context;
}

static NgramLosses score(const Counts *counts, const TokenSample *valid, size_t vocab)
{
    double sums[ORDERS] = {0}, count = (double)valid->count;
    for (size_t i = 0; i < valid->count; i++) {
        double chance = 1 / (double)vocab;
        for (size_t before = 0; before < ORDERS; before++) {
            if (before <= i)
                chance = interpolate(counts, valid->tokens + i, before, chance);
            sums[before] -= log(chance);
        }
    }
    return (NgramLosses){sums[0] / count, sums[1] / count, sums[2] / count};
}

static bool take_sample(const TokenFile *file, TokenSample *sample, Error *error)
{
    bool ok = file->count ? token_file_stream(file, &sample->sink, error) : refusal(error, "%s: no tokens", file->name);
    sample_finish(sample);
    return ok;
}

bool ngram_losses(const TokenFile *train, const TokenFile *valid, NgramLosses *losses, Error *error)
{
    TokenSample train_sample = sample_create(NGRAM_TOKENS_MAX), valid_sample = sample_create(NGRAM_TOKENS_MAX);
    bool ok = take_sample(train, &train_sample, error) && take_sample(valid, &valid_sample, error);
    if (ok) {
        Counts counts = {hash_table_create(0), hash_table_create(0)};
        count_grams(&counts, &train_sample);
        *losses = score(&counts, &valid_sample, train->vocab > valid->vocab ? train->vocab : valid->vocab);
        hash_table_destroy(&counts.grams);
        hash_table_destroy(&counts.contexts);
    }
    sample_destroy(&train_sample);
    sample_destroy(&valid_sample);
    return ok;
}
