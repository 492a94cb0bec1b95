#include "data/unpack/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/os/system.h"

Libarchive libarchive;
static bool is_loaded;

#define FIND(name)                                                                   \
    libarchive.name = (__typeof__(libarchive.name))dlsym(library, "archive_" #name); \
    is_loaded &= libarchive.name != NULL;

static void load(void)
{
    void *library = system_load_libarchive();
    if (!library)
        return;
    is_loaded = true;
    LIBARCHIVE_FUNCTIONS(FIND)
}

struct archive *libarchive_new_reader(const char *name, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    struct archive *reader = is_loaded ? libarchive.read_new() : NULL;
    if (!reader)
        error_set(error, ERROR_FAILED,
                  "%s: a packed file needs libarchive, which cannot be loaded; install it (libarchive13 on Debian), or "
                  "unpack the file",
                  name);
    return reader;
}

bool libarchive_said(struct archive *reader, const char *words)
{
    const char *message = libarchive.error_string(reader);
    return message && strcasestr(message, words);
}
