/* Keeping a URL's secrets out of all that hslm stores or prints.
 *
 * A URL is concealed as soon as it is read, from a flag, a config or an older run's files. Its user name and password
 * go, and its query becomes "?hidden=TAG". The tag is 32 bits of the query's hash: enough to tell two files at one path
 * apart. It cannot give a random token back, but a guess at a short query could be checked against it. Of fragments,
 * only "#sha256=HEX" stays. The whole URL is remembered in this process's memory alone, for the download. */
#pragma once

#include "base/json.h"

/* Returns the concealed form, which the caller frees. It is a plain copy of a text that is no URL or has no secret. */
char *url_conceal(const char *text);

/* Returns the whole URL, if this process has concealed it. Otherwise it returns its argument. */
const char *url_reveal(const char *concealed);

bool url_hides_query(const char *url); /* if so, it cannot be downloaded as it stands */

/* If so, libcurl would take the user's name for the host, and send the rest of the password there. */
bool url_has_unescaped_password(const char *url);

/* Conceals each string in `value`, which may be NULL, and returns whether that changed any. */
bool json_conceal_urls(cJSON *value);

void error_conceal_urls(Error *error); /* each URL within the message, such as a mistyped argument that it quotes */
