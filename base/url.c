#include "base/url.h"

#include <ctype.h>

#include "base/sha256.h"

enum { TAG_DIGITS = 8 };
static const char HIDDEN[] = "?hidden=", CHECKSUM[] = "#sha256=";

/* Each whole URL under its concealed form. Only the main thread reads flags and files. */
static cJSON *remembered;

/* Returns what follows "SCHEME://", or NULL if the text does not start so. */
static const char *after_scheme(const char *text)
{
    while (isalnum((unsigned char)*text))
        text++;
    return strncmp(text, "://", 3) == 0 ? text + 3 : NULL;
}

/* Returns where the host begins. A password that was pasted without escaping may hold a "/", "?" or "#". What comes
 * before that then ends in a port that is no number, and the host follows the URL's last "@". */
static const char *after_password(const char *authority)
{
    size_t size = strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', size), *host = at ? at + 1 : authority, *end = authority + size;
    const char *colon = *host == '[' ? NULL : memchr(host, ':', (size_t)(end - host));
    bool has_bad_port = colon && (colon + 1 == end || colon + 1 + strspn(colon + 1, "0123456789") < end);
    return has_bad_port && strchr(end, '@') ? strrchr(end, '@') + 1 : host;
}

bool url_has_unescaped_password(const char *url)
{
    const char *authority = after_scheme(url);
    return authority && after_password(authority) > authority + strcspn(authority, "/?#");
}

bool url_hides_query(const char *url)
{
    const char *query = strchr(url, '?');
    if (!query || strncmp(query, HIDDEN, strlen(HIDDEN)) != 0)
        return false;
    const char *tag = query + strlen(HIDDEN);
    return strspn(tag, "0123456789abcdef") == TAG_DIGITS && (!tag[TAG_DIGITS] || tag[TAG_DIGITS] == '#');
}

char *url_conceal(const char *text)
{
    const char *authority = after_scheme(text);
    if (!authority || strncmp(text, "file:", 5) == 0)
        return copy_text(text);
    const char *host = after_password(authority), *query = host + strcspn(host, "?#");
    const char *fragment = query + strcspn(query, "#");
    Digest tag = digest_of_bytes(query, (size_t)(fragment - query));
    AUTO_FREE char *hidden = query == fragment || url_hides_query(query)
                                 ? format_text("%.*s", (int)(fragment - query), query)
                                 : format_text("%s%.*s", HIDDEN, TAG_DIGITS, tag.hex);
    char *concealed = format_text("%.*s%.*s%s%s", (int)(authority - text), text, (int)(query - host), host, hidden,
                                  strncmp(fragment, CHECKSUM, strlen(CHECKSUM)) == 0 ? fragment : "");
    if (strcmp(concealed, text) == 0)
        return concealed;
    /* Flags are read before an older run's files, so the first is kept: a new password wins over a stored one. */
    if (!remembered)
        remembered = cJSON_CreateObject();
    if (!json_member(remembered, concealed))
        cJSON_AddStringToObject(remembered, concealed, text);
    return concealed;
}

const char *url_reveal(const char *concealed)
{
    const char *whole = json_text(remembered, concealed);
    return whole ? whole : concealed;
}

bool json_conceal_urls(cJSON *value)
{
    bool changed = false;
    if (cJSON_IsString(value)) {
        AUTO_FREE char *concealed = url_conceal(value->valuestring);
        changed = strcmp(concealed, value->valuestring) != 0;
        if (changed)
            cJSON_SetValuestring(value, concealed);
    }
    cJSON *member;
    cJSON_ArrayForEach (member, value)
        changed |= json_conceal_urls(member);
    return changed;
}

void error_conceal_urls(Error *error)
{
    Error cause = *error;
    const char *rest = cause.message;
    error->message[0] = '\0';
    for (const char *url; (url = strstr(rest, "://"));) {
        int size = (int)strcspn(url, " \n\"");
        size -= strchr(":;,)", url[size - 1]) != NULL; /* the sentence's own */
        AUTO_FREE char *typed = format_text("%.*s", size, url);
        AUTO_FREE char *concealed = url_conceal(typed);
        error_append(error, "%.*s%s", (int)(url - rest), rest, concealed);
        rest = url + size;
    }
    error_append(error, "%s", rest);
}
