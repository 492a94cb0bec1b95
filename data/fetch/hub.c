#include "data/fetch/hub.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/memory.h"

static const char HUB[] = "https://huggingface.co";

const char *hub_endpoint(void)
{
    const char *endpoint = getenv("HF_ENDPOINT");
    return endpoint && endpoint[0] ? endpoint : HUB;
}

/* Returns the part between "://" and the path. The caller frees it. */
static char *authority_of(const char *url)
{
    const char *start = strstr(url, "://");
    start = start ? start + strlen("://") : "";
    return format_text("%.*s", (int)strcspn(start, "/?#"), start);
}

/* Returns "SCHEME://HOST:PORT". Nothing is decoded, so an odd spelling of the Hub's host counts as another host. */
static char *origin_of(const char *url)
{
    AUTO_FREE char *authority = authority_of(url);
    const char *at = strrchr(authority, '@'), *host = at ? at + 1 : authority;
    const char *colon = strrchr(host, ':'), *default_port = strncasecmp(url, "https:", 6) == 0 ? ":443" : ":80";
    bool has_port = colon && !strchr(colon, ']');
    return format_text("%.*s://%s%s", (int)strcspn(url, ":"), url, host, has_port ? "" : default_port);
}

static bool have_same_origin(const char *a, const char *b)
{
    AUTO_FREE char *origin_a = origin_of(a), *origin_b = origin_of(b);
    return strcasecmp(origin_a, origin_b) == 0;
}

bool is_hub_url(const char *url)
{
    return have_same_origin(url, HUB) || have_same_origin(url, hub_endpoint());
}

static bool has_password(const char *url)
{
    AUTO_FREE char *authority = authority_of(url);
    return strchr(authority, '@') != NULL;
}

/* Returns HF_TOKEN without the white space around it, or NULL if that leaves nothing. */
static char *trimmed_token(void)
{
    const char *start = getenv("HF_TOKEN");
    while (start && isspace((unsigned char)*start))
        start++;
    size_t size = start ? strlen(start) : 0;
    while (size && isspace((unsigned char)start[size - 1]))
        size--;
    return size ? format_text("%.*s", (int)size, start) : NULL;
}

bool hub_token_for(const char *url, char **token, Error *error)
{
    *token = NULL;
    AUTO_FREE char *found = is_hub_url(url) && !has_password(url) ? trimmed_token() : NULL;
    for (const char *at = found; at && *at; at++)
        if (!isgraph((unsigned char)*at))
            return refusal(error, "HF_TOKEN has a space, a line break or another odd character within it; set it to "
                                  "the token alone");
    *token = TAKE(found);
    return true;
}

const char *hub_advice_on_access(const char *url, const char *last_url)
{
    AUTO_FREE char *token = trimmed_token();
    if (!token)
        return "; HF_TOKEN is not set, and a private or gated file needs it to hold a token from your account on the "
               "Hub; a mistyped name gets this answer too";
    if (!have_same_origin(url, last_url))
        return "; HF_TOKEN is set, but is not sent after a redirect from another host; give the file's address on the "
               "Hub";
    if (has_password(url))
        return "; HF_TOKEN is set, but the URL's own user and password were sent in its place; correct or remove them";
    return "; HF_TOKEN is set and was sent; check that it is valid and may read this file, and that its account has "
           "accepted the data set's terms on the Hub";
}

const char *hub_advice_on_page(const char *url, const char *otherwise)
{
    if (!is_hub_url(url) || strstr(url, "/resolve/"))
        return otherwise;
    if (strstr(url, "/blob/"))
        return "; in the address, put /resolve/ in place of /blob/";
    return strstr(url, "/raw/") ? "; in the address, put /resolve/ in place of /raw/" : otherwise;
}

double rate_limit_seconds(const char *header)
{
    double seconds = 0;
    for (const char *at = strchr(header, ';'); at; at = strchr(at, ';')) {
        at += 1 + strspn(at + 1, " ");
        if (strncmp(at, "t=", 2) == 0)
            seconds = fmax(seconds, (double)strtoll(at + 2, NULL, 10));
    }
    return seconds;
}
