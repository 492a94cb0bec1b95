#include "data/fetch/libcurl.h"

#include <dlfcn.h>
#include <string.h>

#include "base/os/system.h"

static bool find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

bool libcurl_load(Libcurl *curl, Error *error)
{
    void *library = system_load_libcurl();
    if (library && find(library, "curl_easy_init", (void *)&curl->init) &&
        find(library, "curl_easy_setopt", (void *)&curl->setopt) &&
        find(library, "curl_easy_perform", (void *)&curl->perform) &&
        find(library, "curl_easy_getinfo", (void *)&curl->getinfo) &&
        find(library, "curl_easy_cleanup", (void *)&curl->cleanup) &&
        find(library, "curl_easy_strerror", (void *)&curl->strerror))
        return true;
    return failure(error, "downloads need libcurl, which cannot be loaded; install it, or give a local file");
}
