#include "data/fetch/url_source.h"

#include <strings.h>

#include "base/paths.h"
#include "base/url.h"
#include "data/fetch/download.h"
#include "data/fetch/hub.h"

enum { TINYSTORIES_PREFIX = 25000000 };
static const char TINYSTORIES_FOLDER[] = "datasets/roneneldan/TinyStories/resolve/"
                                         "f54c09fd23315a6f9c86f9dc80f725de7d8f9c64";
static const Remote TINYSTORIES_FILES[] = {
    {.name = "TinyStoriesV2-GPT4-train.txt",
     .size = 2227753162,
     .sha256 = "6418d412de72888f52b5142c761ac21a582f7d1166f0bfbdb5f03ccfdec90443"},
    {.name = "TinyStoriesV2-GPT4-valid.txt",
     .size = 22502601,
     .sha256 = "6874bae9a4c1a4e7edcf0e53b86c17817e9cf881fc75ff2368da457b80c0585d"},
};

bool is_url(const char *source)
{
    return strncasecmp(source, "http://", 7) == 0 || strncasecmp(source, "https://", 8) == 0;
}

char *public_url(const char *url)
{
    char *name = url_conceal(url);
    name[strcspn(name, "?#")] = '\0';
    return name;
}

char *fetch_tinystories(Cache *cache, bool held_out, bool in_full, bool refresh, Error *error)
{
    const char *endpoint = hub_endpoint();
    if (!is_url(endpoint)) {
        error_set(error, ERROR_REFUSED, "HF_ENDPOINT must begin with http:// or https://");
        return NULL;
    }
    Remote remote = TINYSTORIES_FILES[held_out];
    AUTO_FREE char *folder = path_join(endpoint, TINYSTORIES_FOLDER);
    AUTO_FREE char *url = path_join(folder, remote.name);
    AUTO_FREE char *name = public_url(url);
    remote.url = url;
    remote.name = name;
    remote.prefix = !held_out && !in_full ? TINYSTORIES_PREFIX : 0;
    char *path = download(cache, &remote, refresh, error);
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
static char *find_or_download(Cache *cache, const char *typed, bool cached_only, bool refresh, Error *error)
{
    AUTO_FREE char *name = public_url(typed);
    AUTO_FREE char *concealed = url_conceal(typed);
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
    char *path = cached_only ? download_find(cache, &remote) : download(cache, &remote, refresh, error);
    if (path) /* a run stores only the concealed URL, and must find the file by that */
        download_alias(cache, path, &(Remote){.url = concealed_url, .name = name, .sha256 = hash});
    return path;
}

char *fetch_url(Cache *cache, const char *url, bool refresh, Error *error)
{
    return find_or_download(cache, url, false, refresh, error);
}

void keep_download(const char *concealed)
{
    if (!is_url(concealed) || url_reveal(concealed) == concealed)
        return;
    AUTO(cache_close) Cache cache = cache_open(NULL);
    free(find_or_download(&cache, concealed, true, false, &(Error){0}));
}
