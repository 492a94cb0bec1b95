#include "data/source.h"

#include <errno.h>
#include <strings.h>

#include "base/memory.h"
#include "base/suggestion.h"
#include "base/url.h"
#include "data/builtin/story_rules.h"
#include "data/fetch/download.h"
#include "data/fetch/hub.h"
#include "data/folder/choice.h"
#include "data/folder/listing.h"
#include "tokenizer/stream/documents.h"

enum { BUILTIN, TINYSTORIES, TINYSTORIES_FULL, NAMED_SOURCES };
static const char *const NAMES[NAMED_SOURCES] = {"builtin", "tinystories", "tinystories-full"};

/* Part of a text's digest. Raise its number with any change to the documents that a file gives. */
static const char TEXT_LABEL[] = "text 2";

static const uint64_t STORY_COUNTS[PARTS] = {16000, 700};

enum { TINYSTORIES_PREFIX = 25000000 };
static const char TINYSTORIES_FOLDER[] = "datasets/roneneldan/TinyStories/resolve/"
                                         "f54c09fd23315a6f9c86f9dc80f725de7d8f9c64";
static const Remote TINYSTORIES_FILES[PARTS] = {
    {.name = "TinyStoriesV2-GPT4-train.txt",
     .size = 2227753162,
     .sha256 = "6418d412de72888f52b5142c761ac21a582f7d1166f0bfbdb5f03ccfdec90443"},
    {.name = "TinyStoriesV2-GPT4-valid.txt",
     .size = 22502601,
     .sha256 = "6874bae9a4c1a4e7edcf0e53b86c17817e9cf881fc75ff2368da457b80c0585d"},
};

static int index_of_name(const char *source)
{
    int index = 0;
    while (index < NAMED_SOURCES && strcmp(source, NAMES[index]) != 0)
        index++;
    return index;
}

static bool is_url(const char *source)
{
    return strncasecmp(source, "http://", 7) == 0 || strncasecmp(source, "https://", 8) == 0;
}

bool source_is_named(const char *source)
{
    return index_of_name(source) < NAMED_SOURCES;
}

bool source_is_path(const char *source)
{
    return !source_is_named(source) && !is_url(source);
}

/* Returns the URL without its user, password and query, which may be secret. */
static char *public_url(const char *url)
{
    char *name = url_conceal(url);
    name[strcspn(name, "?#")] = '\0';
    return name;
}

static char *fetch_tinystories(const SourceRequest *request, bool in_full, Cache *cache, Error *error)
{
    const char *endpoint = hub_endpoint();
    if (!is_url(endpoint)) {
        error_set(error, ERROR_REFUSED, "HF_ENDPOINT must begin with http:// or https://");
        return NULL;
    }
    Remote remote = TINYSTORIES_FILES[request->part];
    AUTO_FREE char *folder = path_join(endpoint, TINYSTORIES_FOLDER);
    AUTO_FREE char *url = path_join(folder, remote.name);
    AUTO_FREE char *name = public_url(url);
    remote.url = url;
    remote.name = name;
    remote.prefix = request->part == PART_TRAIN && !in_full ? TINYSTORIES_PREFIX : 0;
    char *path = download(cache, &remote, request->refresh, error);
    if (!path)
        error_append(error, " (HF_ENDPOINT chooses a mirror)");
    return path;
}

/* Drops the fragment, and percent-encodes spaces and non-ASCII bytes as a browser would. */
static char *request_url(const char *typed)
{
    char *url = allocate(strlen(typed) + 1, 3), *end = url;
    for (; *typed && *typed != '#'; typed++)
        if (*typed == ' ' || (unsigned char)*typed > '~')
            end += snprintf(end, 4, "%%%02X", (unsigned char)*typed);
        else
            *end++ = *typed;
    return url;
}

/* With `cached_only` it asks no server, and returns NULL with no error if the cache lacks the file. */
static char *fetch_url(const SourceRequest *request, const char *name, bool cached_only, Cache *cache, Error *error)
{
    AUTO_FREE char *concealed = url_conceal(request->source);
    const char *whole = url_reveal(concealed), *hash = strstr(whole, "#sha256=");
    hash = hash ? hash + strlen("#sha256=") : NULL;
    if (hash && (strlen(hash) != 64 || strspn(hash, "0123456789abcdefABCDEF") != 64)) {
        error_set(error, ERROR_REFUSED, "%s: #sha256= must be followed by 64 hex digits", name);
        return NULL;
    }
    if (url_has_unescaped_password(whole)) {
        error_set(error, ERROR_REFUSED, "%s: in the password, write / as %%2F, ? as %%3F and # as %%23", name);
        return NULL;
    }
    AUTO_FREE char *url = request_url(whole), *concealed_url = request_url(concealed);
    Remote remote = {.url = url, .name = name, .sha256 = hash};
    char *path = cached_only ? download_find(cache, &remote) : download(cache, &remote, request->refresh, error);
    if (path) /* a run stores only the concealed URL, and must find the file by that */
        download_alias(cache, path, &(Remote){.url = concealed_url, .name = name, .sha256 = hash});
    return path;
}

void source_keep_download(const char *source)
{
    if (!is_url(source) || url_reveal(source) == source)
        return;
    AUTO(cache_close) Cache cache = cache_open(NULL);
    AUTO_FREE char *name = public_url(source);
    free(fetch_url(&(SourceRequest){source}, name, true, &cache, &(Error){0}));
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
        source->path = fetch_tinystories(request, named == TINYSTORIES_FULL, cache, error);
    else if (is_url(typed))
        source->path = fetch_url(request, source->name, false, cache, error);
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
