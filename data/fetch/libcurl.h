/* libcurl is loaded when a download starts. Linked in, it and its thirty libraries would add 6 MB to every run's RSS.
 */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

typedef struct {
    CURL *(*init)(void);
    CURLcode (*setopt)(CURL *, CURLoption, ...);
    CURLcode (*perform)(CURL *);
    CURLcode (*getinfo)(CURL *, CURLINFO, ...);
    void (*cleanup)(CURL *);
    const char *(*strerror)(CURLcode);
} Libcurl;

bool libcurl_load(Libcurl *curl, Error *error); /* it stays loaded */
