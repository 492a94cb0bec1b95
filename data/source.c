#include "data/source.h"

#include <errno.h>

#include "base/memory.h"
#include "base/suggestion.h"
#include "data/builtin/story_rules.h"
#include "data/fetch/url_source.h"
#include "data/folder/choice.h"
#include "data/folder/listing.h"
#include "tokenizer/stream/documents.h"

enum { BUILTIN, TINYSTORIES, TINYSTORIES_FULL, NAMED_SOURCES };
static const char *const NAMES[NAMED_SOURCES] = {"builtin", "tinystories", "tinystories-full"};

/* Part of a text's digest. Raise its number with any change to the documents that a file gives. */
static const char TEXT_LABEL[] = "text 2";

static const uint64_t STORY_COUNTS[PARTS] = {16000, 700};

static int index_of_name(const char *source)
{
    int index = 0;
    while (index < NAMED_SOURCES && strcmp(source, NAMES[index]) != 0)
        index++;
    return index;
}

bool source_is_named(const char *source)
{
    return index_of_name(source) < NAMED_SOURCES;
}

bool source_is_path(const char *source)
{
    return !source_is_named(source) && !is_url(source);
}

/* A source is read several times, and a pipe can be read only once. */
static char *copy_pipe(const char *pipe_path, Part part, Cache *cache, Error *error)
{
    AUTO_FREE char *path = cache_scratch(cache, part == PART_TRAIN ? "pipe-train" : "pipe-valid", error);
    if (!path || !copy_file(pipe_path, path, error))
        return NULL;
    return TAKE(path);
}

static char *find_locally(const SourceRequest *request, Cache *cache, Error *error)
{
    const char *path = request->source;
    if (is_glob(path))
        return copy_text(path);
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(error, ERROR_REFUSED, "%s: %s", path, strerror(errno));
        Suggestion suggestion = suggestion_start(path);
        for (size_t i = 0; i < NAMED_SOURCES; i++)
            suggestion_offer(&suggestion, NAMES[i]);
        suggestion_append(&suggestion, "a source is a file, a folder, a glob, an http(s) URL, builtin or tinystories",
                          error);
        return NULL;
    }
    if (S_ISFIFO(status.st_mode))
        return copy_pipe(path, request->part, cache, error);
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
        return copy_text(path);
    error_set(error, ERROR_REFUSED, "%s: this is a device or a socket; give a file, a folder or a pipe", path);
    return NULL;
}

static bool open_path(Source *source, const SourceRequest *request, Error *error)
{
    const char *left_out = request->left_out;
    bool leaves_out = left_out && left_out[0] && source_is_path(left_out);
    ChoiceRequest choice = {source->path, source->name, request->part == PART_HELD_OUT, leaves_out ? left_out : NULL};
    if (holds_files(source->path, source->name))
        return choose_files(&source->files, &choice, &source->has_held_out, error);
    if (!is_token_file(source->path))
        return text_files_add(&source->files, source->path, source->name, error);
    source->kind = SOURCE_TOKENS;
    return token_file_open(&source->tokens, source->path, request->vocab, error);
}

bool source_open(Source *source, const SourceRequest *request, Cache *cache, Error *error)
{
    const char *typed = request->source;
    int named = index_of_name(typed);
    *source = (Source){.name = is_url(typed) ? public_url(typed) : copy_text(typed),
                       .kind = named == BUILTIN ? SOURCE_STORIES : SOURCE_TEXT,
                       .part = request->part,
                       .files = text_files_create(request->read, cache),
                       .has_held_out = named < NAMED_SOURCES,
                       .reporter = cache->reporter};
    if (named == BUILTIN)
        return true;
    if (named < NAMED_SOURCES)
        source->path = fetch_tinystories(cache, request->part == PART_HELD_OUT, named == TINYSTORIES_FULL,
                                         request->refresh, error);
    else if (is_url(typed))
        source->path = fetch_url(cache, typed, request->refresh, error);
    else
        source->path = find_locally(request, cache, error);
    if (source->path && (request->only_fetches || open_path(source, request, error)))
        return true;
    source_close(source);
    return false;
}

void source_close(Source *source)
{
    text_files_destroy(&source->files);
    token_file_close(&source->tokens);
    free(source->name);
    free(source->path);
    *source = (Source){0};
}

bool source_has_held_out(const Source *source)
{
    return source->has_held_out;
}

bool source_digest(const Source *source, Digest *digest, Error *error)
{
    const char *label = source->kind == SOURCE_TOKENS ? source->tokens.digest.hex : TEXT_LABEL;
    if (source->kind == SOURCE_STORIES)
        label = source->part == PART_TRAIN ? "builtin, training part" : "builtin, held-out part";
    Hasher hasher = hasher_start();
    hasher_add(&hasher, label, strlen(label) + 1);
    if (source->kind == SOURCE_TEXT && !text_files_hash(&source->files, &hasher, error))
        return false;
    *digest = hasher_finish(&hasher);
    return true;
}

static bool stream_stories(Part part, Sink *sink, Error *error)
{
    AUTO(grammar_destroy) Grammar grammar = grammar_create(story_rules);
    Documents documents = {.next = sink};
    for (uint64_t story = 0; story < STORY_COUNTS[part]; story++) {
        size_t size;
        const char *text = grammar_write(&grammar, (uint64_t)part << 32 | story, &size);
        if (!documents_add(&documents, text, size, error) || !documents_end(&documents, error))
            return false;
    }
    return true;
}

bool source_stream(Source *source, Sink *sink, const char *task, Error *error)
{
    if (source->kind == SOURCE_STORIES)
        return stream_stories(source->part, sink, error);
    if (source->kind == SOURCE_TOKENS && !source->tokens.count)
        return refusal(error, "%s: this token file is empty", source->name);
    if (source->kind == SOURCE_TOKENS)
        return token_file_stream(&source->tokens, sink, error);
    uint64_t documents;
    if (!text_files_stream(&source->files, sink, task, &documents, error))
        return false;
    if (!documents)
        return refusal(error, "%s: empty, with no text in it; give some, or use builtin", source->name);
    return true;
}
