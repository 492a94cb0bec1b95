#include "data/dataset.h"

#include <libgen.h>

#include "base/memory.h"
#include "base/os/system.h"
#include "data/findings.h"
#include "data/merges_fit.h"
#include "data/tokenize.h"

/* Part of every cache key. Raise it with any change to what a source, the split or the tokenizer yields. */
enum { RECIPE_VERSION = 1 };

/* A source, and the token files that are to be made of it. */
typedef struct {
    Cache *cache;
    TokenFile *files[PARTS]; /* only the first is used, unless the source is split */
    Split *split;            /* NULL if the whole source is one part */
    Source source;
    Digest digest;
} Corpus;

static void corpus_close(Corpus *corpus)
{
    source_close(&corpus->source);
}

static bool is_given(const char *text)
{
    return text && text[0];
}

static bool corpus_open(Corpus *corpus, const char *source, Part part, const DatasetRequest *request, Error *error)
{
    SourceRequest wanted = {source, part, request->read, request->vocab};
    if (!source_open(&corpus->source, &wanted, corpus->cache, error))
        return false;
    if (corpus->source.kind != SOURCE_TOKENS && request->vocab < TOKEN_FIRST_MERGE)
        return refusal(error, "%s: text needs %d ids for its bytes alone, but model.vocab is %zu", corpus->source.name,
                       TOKEN_FIRST_MERGE, request->vocab);
    return source_digest(&corpus->source, &corpus->digest, error);
}

static Part part_count(const Corpus *corpus)
{
    return corpus->split ? PARTS : 1;
}

/* The name of a cache entry that is made from the corpus. `how` holds all else that the entry depends on. */
static char *entry_name(const Corpus *corpus, const char *how, const char *extension)
{
    AUTO_FREE char *recipe = format_text("%d %s %d %s", RECIPE_VERSION, corpus->digest.hex, corpus->split != NULL, how);
    return format_text("encoded/%.32s.%s", digest_of_bytes(recipe, strlen(recipe)).hex, extension);
}

static Tokenizer *learn_through_cache(Corpus *corpus, size_t vocab, Error *error)
{
    AUTO_FREE char *how = format_text("%zu", vocab);
    AUTO_FREE char *name = entry_name(corpus, how, "merges");
    AUTO_FREE char *path = cache_find_verified(corpus->cache, name);
    if (path)
        return tokenizer_read(path, error);
    AUTO_TOKENIZER Tokenizer *tokenizer = tokenize_learn(&corpus->source, corpus->split, vocab, error);
    AUTO_FREE char *text = tokenizer ? tokenizer_to_text(tokenizer) : NULL;
    if (!text || !cache_store(corpus->cache, name, text, error))
        return NULL;
    return TAKE(tokenizer);
}

/* Leaves *tokenizer NULL if the request gives none. The caller destroys it, also after a failure. */
static bool load_given_tokenizer(Tokenizer **tokenizer, const DatasetRequest *request, Error *error)
{
    if (!request->tokenizer && !is_given(request->merges_path))
        return true;
    *tokenizer = request->tokenizer ? tokenizer_copy(request->tokenizer) : tokenizer_read(request->merges_path, error);
    if (!*tokenizer)
        return false;
    if (tokenizer_vocab(*tokenizer) > request->vocab)
        return refusal(error, "%s: %zu merges make %zu ids, but model.vocab is %zu; raise it, or use fewer merges",
                       request->tokenizer ? "the model's tokenizer" : request->merges_path,
                       tokenizer_merge_count(*tokenizer), tokenizer_vocab(*tokenizer), request->vocab);
    return true;
}

/* Returns false if the cache has no such entry, or a damaged one. */
static bool open_cached(TokenFile *file, const char *name, Cache *cache)
{
    AUTO_FREE char *path = cache_find(cache, name);
    if (!path)
        return false;
    Error ignored;
    bool opened = token_file_open(file, path, VOCAB_MAX, &ignored);
    if (cache_verify(cache, path, opened ? &file->digest : NULL))
        return true;
    token_file_close(file);
    return false;
}

static void free_paths(char *(*paths)[PARTS])
{
    for (Part part = 0; part < PARTS; part++)
        free((*paths)[part]);
}

/* Opens one token file, or two if the corpus is split. Those that the cache lacks are made first. */
static bool encode_through_cache(Corpus *corpus, const Tokenizer *tokenizer, Error *error)
{
    AUTO_FREE char *tokenizer_text =
        corpus->source.kind == SOURCE_TOKENS ? copy_text("") : tokenizer_to_text(tokenizer);
    AUTO(free_paths) char *missing[PARTS] = {0};
    for (Part part = 0; part < part_count(corpus); part++) {
        AUTO_FREE char *how = format_text("%d %s", part, tokenizer_text);
        AUTO_FREE char *name = entry_name(corpus, how, "tok");
        if (open_cached(corpus->files[part], name, corpus->cache))
            continue;
        missing[part] = cache_place(corpus->cache, name, error);
        if (!missing[part])
            return false;
    }
    if (!missing[PART_TRAIN] && !missing[PART_HELD_OUT])
        return true;
    TokenOutputs outputs = {{missing[PART_TRAIN], missing[PART_HELD_OUT]}, cache_commit};
    if (!tokenize_encode(&corpus->source, corpus->split, tokenizer, outputs, error))
        return false;
    for (Part part = 0; part < PARTS; part++) {
        TokenFile *file = corpus->files[part];
        if (missing[part] && (!token_file_open(file, missing[part], VOCAB_MAX, error) ||
                              !cache_write_checksum(missing[part], &file->digest, error)))
            return false;
    }
    return true;
}

static bool check_tokenizer_fits(const Source *source, const Tokenizer *tokenizer, Error *error)
{
    if (source->kind != SOURCE_TOKENS && !tokenizer)
        return refusal(error,
                       "%s: this text cannot be encoded like the training tokens, which came with no merges; set "
                       "data.merges, or give a token file",
                       source->name);
    if (tokenizer && source->tokens.vocab > tokenizer_vocab(tokenizer))
        return refusal(error, "%s: has id %zu, but the merges make only %zu ids; give the merges that encoded it",
                       source->name, source->tokens.vocab - 1, tokenizer_vocab(tokenizer));
    if (tokenizer && source->kind == SOURCE_TOKENS)
        return warn_of_other_merges(&source->tokens, tokenizer, source->reporter, error);
    return true;
}

/* Opens the corpus's token files, and names them for messages. */
static bool open_tokens(Corpus *corpus, const Tokenizer *tokenizer, Error *error)
{
    Source *source = &corpus->source;
    if (!check_tokenizer_fits(source, tokenizer, error))
        return false;
    if (source->kind == SOURCE_TOKENS && !corpus->split) {
        *corpus->files[0] = source->tokens;
        source->tokens = (TokenFile){0};
    } else if (!encode_through_cache(corpus, tokenizer, error)) {
        return false;
    }
    bool has_parts = corpus->split || source_is_named(source->name);
    for (Part part = 0; part < part_count(corpus); part++) {
        const char *label = part == PART_HELD_OUT || source->part == PART_HELD_OUT ? "held-out" : "training";
        free(corpus->files[part]->name);
        corpus->files[part]->name =
            has_parts ? format_text("%s (%s part)", source->name, label) : copy_text(source->name);
    }
    return findings_report(source, corpus->split, &corpus->digest, corpus->cache, error);
}

static bool open_parts(Dataset *dataset, Corpus *train, Corpus *valid, size_t vocab, Error *error)
{
    if (!dataset->tokenizer && train->source.kind != SOURCE_TOKENS) {
        if (!train->split && valid->source.kind == SOURCE_TOKENS)
            return refusal(error,
                           "%s: these tokens would not match merges learned from %s; set data.merges, or give the "
                           "held-out part as text",
                           valid->source.name, train->source.name);
        dataset->tokenizer = learn_through_cache(train, vocab, error);
        if (!dataset->tokenizer)
            return false;
    }
    if (!open_tokens(train, dataset->tokenizer, error))
        return false;
    if (train->split)
        return true;
    return open_tokens(valid, dataset->tokenizer, error);
}

/* The last name in a source's path, without any slashes after it. */
static char *describe_source(const Source *source)
{
    if (source->kind == SOURCE_STORIES)
        return copy_text("builtin (generated stories)");
    AUTO_FREE char *name = copy_text(source->name);
    return copy_text(basename(name));
}

static char *describe(const Corpus *train, const Corpus *valid, const DatasetRequest *request)
{
    AUTO_FREE char *first = describe_source(&train->source);
    if (!train->split && !is_given(request->valid))
        return TAKE(first);
    AUTO_FREE char *second = train->split ? copy_text("part of it") : describe_source(&valid->source);
    return format_text("%s, with %s held out", first, second);
}

/* A resumed run brings the merges that it learned. If they ran out, each document is one token and its EOS. */
static bool has_own_merges(const Dataset *dataset, const Source *train, const DatasetRequest *request)
{
    if (train->kind == SOURCE_TOKENS || is_given(request->merges_path))
        return false;
    return !request->tokenizer || dataset->train.count == 2 * dataset->train.documents;
}

static void report_caveats(const Dataset *dataset, const Source *train, const DatasetRequest *request,
                           Reporter *reporter)
{
    if (train->kind == SOURCE_STORIES)
        report_note(reporter, "builtin stories are generated by a grammar; for real text, use --data tinystories or "
                              "--data FILE");
    if (has_own_merges(dataset, train, request))
        warn_of_few_merges(train, dataset->tokenizer, request->vocab);
    if (is_given(request->merges_path) && !tokenizer_merge_count(dataset->tokenizer) &&
        request->vocab > TOKEN_FIRST_MERGE)
        report_warning(reporter, "no_merges", "%s: no merges in this file, so each byte is a token",
                       request->merges_path);
    if (digests_equal(&dataset->train.digest, &dataset->valid.digest))
        report_warning(reporter, "held_out_is_trained_on", "%s: the held-out tokens are the training tokens",
                       dataset->valid.name);
}

static bool fill_dataset(Dataset *dataset, const DatasetRequest *request, Reporter *reporter, Error *error)
{
    const char *held_out = is_given(request->valid) ? request->valid : NULL;
    if (!held_out && source_is_named(request->train))
        held_out = request->train;
    AUTO(cache_close) Cache cache = cache_open(reporter);
    Split split = {0};
    AUTO(corpus_close) Corpus train = {&cache, {&dataset->train, &dataset->valid}, held_out ? NULL : &split};
    AUTO(corpus_close) Corpus valid = {&cache, {&dataset->valid}};
    if (!load_given_tokenizer(&dataset->tokenizer, request, error) ||
        !corpus_open(&train, request->train, PART_TRAIN, request, error))
        return false;
    if (held_out && !corpus_open(&valid, held_out, PART_HELD_OUT, request, error))
        return false;
    if (!open_parts(dataset, &train, &valid, request->vocab, error))
        return false;
    dataset->description = describe(&train, &valid, request);
    report_caveats(dataset, &train.source, request, reporter);
    return true;
}

bool dataset_open(Dataset *dataset, const DatasetRequest *request, Reporter *reporter, Error *error)
{
    *dataset = (Dataset){0};
    bool ok = fill_dataset(dataset, request, reporter, error);
    if (!ok)
        dataset_close(dataset);
    system_return_freed_pages(); /* otherwise the memory of learning and encoding would add to the run's peak RSS */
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
    AUTO(cache_close) Cache cache = cache_open(reporter);
    AUTO(corpus_close) Corpus corpus = {&cache, {tokens}};
    AUTO_TOKENIZER Tokenizer *tokenizer = NULL;
    if (load_given_tokenizer(&tokenizer, request, error) &&
        corpus_open(&corpus, request->train, PART_HELD_OUT, request, error) && open_tokens(&corpus, tokenizer, error))
        return true;
    token_file_close(tokens);
    return false;
}
