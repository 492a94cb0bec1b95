#include "data/dataset.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/system.h"
#include "data/tokenize.h"

/* Part of every cache key. Raise it with any change to what a source, the split or the tokenizer yields. */
enum { RECIPE_VERSION = 1 };

/* A source, and what is to be made of it. */
typedef struct {
    Source source;
    Digest digest;
    bool is_split; /* into both parts; otherwise it is one as a whole */
    bool planned;  /* planning reads the source, so it waits until the cache has failed */
    Split split;
} Corpus;

static bool is_given(const char *text)
{
    return text && text[0];
}

static bool corpus_open(Corpus *corpus, const char *source, Part part, const DatasetRequest *request, Cache *cache,
                        Error *error)
{
    SourceRequest wanted = {.source = source, .part = part, .field = request->field, .vocab = request->vocab};
    if (!source_open(&corpus->source, &wanted, cache, error))
        return false;
    if (corpus->source.kind != SOURCE_TOKENS && request->vocab < TOKEN_FIRST_MERGE)
        return refusal(error, "%s: text needs %d ids for its bytes alone, but model.vocab is %zu", corpus->source.name,
                       TOKEN_FIRST_MERGE, request->vocab);
    return source_digest(&corpus->source, &corpus->digest, error);
}

static bool plan_split(Corpus *corpus, Error *error)
{
    if (corpus->is_split && !corpus->planned)
        corpus->planned = split_plan(&corpus->split, &corpus->source, error);
    return corpus->planned || !corpus->is_split;
}

/* Takes `how`, which names all else that the entry depends on. */
static char *entry_name(const Corpus *corpus, char *how, const char *extension)
{
    char *recipe = format_text("%d %s %d %s", RECIPE_VERSION, corpus->digest.hex, corpus->is_split, how);
    char *name = format_text("encoded/%.32s.%s", digest_of_bytes(recipe, strlen(recipe)).hex, extension);
    free(recipe);
    free(how);
    return name;
}

static bool store_merges(const Tokenizer *tokenizer, const char *name, Cache *cache, Error *error)
{
    char *text = tokenizer_to_text(tokenizer), *path = cache_place(cache, name, error);
    Digest digest = digest_of_bytes(text, strlen(text));
    bool ok = path && write_file(path, text, strlen(text), error) && cache_seal(path, &digest, error);
    free(text);
    free(path);
    return ok;
}

static bool learn_through_cache(Tokenizer **tokenizer, Corpus *corpus, size_t vocab, Cache *cache, Error *error)
{
    char *name = entry_name(corpus, format_text("%zu", vocab), "merges"), *path = cache_find_sound(cache, name);
    if (path)
        *tokenizer = tokenizer_read(path, error);
    else if (plan_split(corpus, error))
        *tokenizer = tokenize_learn(&corpus->source, corpus->is_split ? &corpus->split : NULL, vocab, error);
    bool ok = *tokenizer && (path || store_merges(*tokenizer, name, cache, error));
    free(name);
    free(path);
    return ok;
}

/* Leaves *merges NULL if the request has none. */
static bool take_given_merges(Tokenizer **tokenizer, const DatasetRequest *request, Error *error)
{
    if (!request->tokenizer && !is_given(request->merges_path))
        return true;
    *tokenizer = request->tokenizer ? tokenizer_copy(request->tokenizer) : tokenizer_read(request->merges_path, error);
    if (!*tokenizer || tokenizer_vocab(*tokenizer) <= request->vocab)
        return *tokenizer != NULL;
    return refusal(error, "%s: %zu merges make %zu ids, but model.vocab is %zu; raise it, or use fewer merges",
                   request->tokenizer ? "the model's tokenizer" : request->merges_path,
                   tokenizer_vocab(*tokenizer) - TOKEN_FIRST_MERGE, tokenizer_vocab(*tokenizer), request->vocab);
}

static bool open_cached(TokenFile *file, const char *name, Cache *cache)
{
    char *path = cache_find(cache, name);
    Error ignored;
    bool opened = path && token_file_open(file, path, VOCAB_MAX, &ignored);
    bool sound = path && cache_check_seal(cache, path, opened ? &file->digest : NULL);
    if (!sound)
        token_file_close(file);
    free(path);
    return sound;
}

/* Opens one token file, or two if the corpus is split, and first makes those that the cache lacks. */
static bool encode_through_cache(TokenFile *const files[PARTS], Corpus *corpus, const Tokenizer *tokenizer, Cache *cache,
                                 Error *error)
{
    char *merges_text = corpus->source.kind == SOURCE_TOKENS ? copy_text("") : tokenizer_to_text(tokenizer);
    char *paths[PARTS] = {0};
    bool ok = true;
    for (Part part = 0; ok && part < (corpus->is_split ? PARTS : 1); part++) {
        char *name = entry_name(corpus, format_text("%d %s", part, merges_text), "tok");
        ok = open_cached(files[part], name, cache) || (paths[part] = cache_place(cache, name, error));
        free(name);
    }
    if (ok && (paths[PART_TRAIN] || paths[PART_HELD_OUT]))
        ok = plan_split(corpus, error) && tokenize_encode(&corpus->source, corpus->is_split ? &corpus->split : NULL,
                                                          tokenizer, (const char *const *)paths, error);
    for (Part part = 0; part < PARTS; part++) {
        ok = ok && (!paths[part] || (token_file_open(files[part], paths[part], VOCAB_MAX, error) &&
                                     cache_seal(paths[part], &files[part]->digest, error)));
        free(paths[part]);
    }
    free(merges_text);
    return ok;
}

static bool check_merges_fit(const Source *source, const Tokenizer *tokenizer, Error *error)
{
    if (source->kind != SOURCE_TOKENS && !tokenizer)
        return refusal(error,
                       "%s: this text cannot be encoded like the training tokens, which came with no merges; set "
                       "data.merges, or give a token file",
                       source->name);
    if (tokenizer && source->tokens.vocab > tokenizer_vocab(tokenizer))
        return refusal(error, "%s: has id %zu, but the merges make only %zu ids; give the merges that encoded it",
                       source->name, source->tokens.vocab - 1, tokenizer_vocab(tokenizer));
    return true;
}

static void rename_tokens(TokenFile *file, const Corpus *corpus, Part part)
{
    const char *name = corpus->source.name, *label = part == PART_TRAIN ? "training" : "held-out";
    free(file->name);
    file->name = corpus->is_split || source_is_named(name) ? format_text("%s (%s part)", name, label) : copy_text(name);
}

static bool open_whole(TokenFile *file, Corpus *corpus, const Tokenizer *tokenizer, Cache *cache, Error *error)
{
    if (!check_merges_fit(&corpus->source, tokenizer, error))
        return false;
    if (corpus->source.kind == SOURCE_TOKENS) {
        *file = corpus->source.tokens;
        corpus->source.tokens = (TokenFile){0};
    } else if (!encode_through_cache((TokenFile *const[PARTS]){file}, corpus, tokenizer, cache, error)) {
        return false;
    }
    rename_tokens(file, corpus, corpus->source.part);
    return true;
}

static bool open_split(Dataset *dataset, Corpus *corpus, Cache *cache, Error *error)
{
    TokenFile *const files[PARTS] = {&dataset->train, &dataset->valid};
    if (!check_merges_fit(&corpus->source, dataset->tokenizer, error) ||
        !encode_through_cache(files, corpus, dataset->tokenizer, cache, error))
        return false;
    for (Part part = 0; part < PARTS; part++)
        rename_tokens(files[part], corpus, part);
    return true;
}

static bool open_parts(Dataset *dataset, Corpus *train, Corpus *valid, size_t vocab, Cache *cache, Error *error)
{
    if (!dataset->tokenizer && train->source.kind != SOURCE_TOKENS) {
        if (!train->is_split && valid->source.kind == SOURCE_TOKENS)
            return refusal(error,
                           "%s: these tokens would not match merges learned from %s; set data.merges, or give the "
                           "held-out part as text",
                           valid->source.name, train->source.name);
        if (!learn_through_cache(&dataset->tokenizer, train, vocab, cache, error))
            return false;
    }
    if (train->is_split)
        return open_split(dataset, train, cache, error);
    return open_whole(&dataset->train, train, dataset->tokenizer, cache, error) &&
           open_whole(&dataset->valid, valid, dataset->tokenizer, cache, error);
}

static char *describe_source(const Source *source)
{
    if (source->kind == SOURCE_STORIES)
        return copy_text("builtin (generated stories)");
    size_t end = strlen(source->name);
    while (end > 1 && source->name[end - 1] == '/')
        end--;
    const char *start = source->name + end - 1;
    while (start > source->name && start[-1] != '/')
        start--;
    return format_text("%.*s", (int)(source->name + end - start), start);
}

static char *describe(const Corpus *train, const Corpus *valid, const DatasetRequest *request)
{
    char *first = describe_source(&train->source);
    if (!train->is_split && !is_given(request->valid))
        return first;
    char *second = train->is_split ? copy_text("part of it") : describe_source(&valid->source);
    char *both = format_text("%s, with %s held out", first, second);
    free(first);
    free(second);
    return both;
}

static void report_caveats(const Dataset *dataset, const Source *train, const DatasetRequest *request,
                           Reporter *reporter)
{
    if (train->kind == SOURCE_STORIES)
        report_note(reporter, "builtin stories are generated by a grammar; for real text, use --data tinystories or "
                              "--data FILE");
    bool has_merges_file = !request->tokenizer && is_given(request->merges_path);
    if (has_merges_file && tokenizer_vocab(dataset->tokenizer) == TOKEN_FIRST_MERGE && request->vocab > TOKEN_FIRST_MERGE)
        report_note(reporter, "%s: warning: no merges in this file, so each byte is a token", request->merges_path);
    if (digests_equal(&dataset->train.digest, &dataset->valid.digest))
        report_note(reporter, "%s: warning: the held-out tokens are the training tokens", dataset->valid.name);
}

bool dataset_open(Dataset *dataset, const DatasetRequest *request, Reporter *reporter, Error *error)
{
    *dataset = (Dataset){0};
    const char *held_out = is_given(request->valid)          ? request->valid
                           : source_is_named(request->train) ? request->train
                                                             : NULL;
    Cache cache = cache_open(reporter);
    Corpus train = {.is_split = !held_out}, valid = {0};
    bool ok = take_given_merges(&dataset->tokenizer, request, error) &&
              corpus_open(&train, request->train, PART_TRAIN, request, &cache, error) &&
              (!held_out || corpus_open(&valid, held_out, PART_HELD_OUT, request, &cache, error)) &&
              open_parts(dataset, &train, &valid, request->vocab, &cache, error);
    if (ok) {
        dataset->description = describe(&train, &valid, request);
        report_caveats(dataset, &train.source, request, reporter);
    } else {
        dataset_close(dataset);
    }
    source_close(&train.source);
    source_close(&valid.source);
    cache_close(&cache);
    system_return_freed_pages(); /* or what learning and encoding freed would count in the run's peak RSS */
    return ok;
}

void dataset_close(Dataset *dataset)
{
    token_file_close(&dataset->train);
    token_file_close(&dataset->valid);
    tokenizer_destroy(dataset->tokenizer);
    free(dataset->description);
    *dataset = (Dataset){0};
}

bool dataset_open_whole(TokenFile *tokens, const DatasetRequest *request, Reporter *reporter, Error *error)
{
    *tokens = (TokenFile){0};
    Cache cache = cache_open(reporter);
    Corpus corpus = {0};
    Tokenizer *tokenizer = NULL;
    bool ok = take_given_merges(&tokenizer, request, error) &&
              corpus_open(&corpus, request->train, PART_HELD_OUT, request, &cache, error) &&
              open_whole(tokens, &corpus, tokenizer, &cache, error);
    if (!ok)
        token_file_close(tokens);
    tokenizer_destroy(tokenizer);
    source_close(&corpus.source);
    cache_close(&cache);
    return ok;
}
