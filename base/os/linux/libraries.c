/* Finds the libraries that are loaded only on request. */
#include <dlfcn.h>

#include "base/math/float_modes.h"
#include "base/os/system.h"

void *system_load_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW);
    float_modes_reset();
    return library;
}

static void *load_first(const char *const *names)
{
    void *library = NULL;
    while (!library && *names)
        library = system_load_library(*names++);
    return library;
}

void *system_load_libarchive(void)
{
    return load_first((const char *[]){"libarchive.so.13", NULL});
}

void *system_load_libcurl(void)
{
    return load_first((const char *[]){"libcurl.so.4", "libcurl-gnutls.so.4", NULL});
}

/* Debian's and Fedora's OpenMP builds come first, since the plain name may lead to another build. */
void *system_load_openblas(void)
{
    return load_first((const char *[]){"/usr/lib/" LIBRARY_ARCHITECTURE "/openblas-openmp/libopenblas.so.0",
                                       "libopenblaso.so.0", "libopenblas.so.0", NULL});
}
