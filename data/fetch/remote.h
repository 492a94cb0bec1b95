/* A file on an HTTP server, and what is known of it beforehand. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *url;
    const char *name;   /* for messages: with no password or query */
    uint64_t size;      /* of the whole file, or 0 */
    const char *sha256; /* of the whole file, or NULL */
    uint64_t prefix;    /* not 0: take this many bytes only, and cut them back to the end of a document */
} Remote;
