/* Tells an error page from the file that was asked for. Proxies, login pages and some servers send theirs with status
 * 200. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns whether a response has a type that the file's name does not allow. `type` is its Content-Type header, and
 * `body` its first bytes. */
bool is_error_page(const char *name, const char *type, const char *body, size_t size);
