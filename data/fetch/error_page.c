#include "data/fetch/error_page.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/paths.h"

static bool has_type(const char *header, const char *type)
{
    return strcspn(header, "; ") == strlen(type) && strncasecmp(header, type, strlen(type)) == 0;
}

static bool name_matches(const char *name, const char *pattern)
{
    return fnmatch(pattern, path_name(name), FNM_CASEFOLD) == 0;
}

static bool is_web_page(const char *type, const char *body, size_t size)
{
    char start[128];
    snprintf(start, sizeof start, "%.*s", (int)size, body);
    const char *text = start + strspn(start, " \t\r\n");
    return has_type(type, "text/html") || has_type(type, "application/xhtml+xml") ||
           strncasecmp(text, "<!doctype html", 14) == 0 || strncasecmp(text, "<html", 5) == 0;
}

bool is_error_page(const char *name, const char *type, const char *body, size_t size)
{
    if (is_web_page(type, body, size))
        return !name_matches(name, "*.htm") && !name_matches(name, "*.*html");
    if (has_type(type, "application/xml") || has_type(type, "text/xml"))
        return !name_matches(name, "*.xml*");
    if (has_type(type, "application/json")) /* records come as JSON under many names, but not under these */
        return name_matches(name, "*.txt") || name_matches(name, "*.[ct]sv") || name_matches(name, "*.parquet");
    return has_type(type, "application/problem+json");
}
