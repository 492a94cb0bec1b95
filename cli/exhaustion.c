#include "cli/exhaustion.h"

#include <errno.h>
#include <signal.h>

#include "base/atomic_file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/os/system.h"
#include "base/os/threads.h"

enum { SPARE_BYTES = 128 << 20 }; /* more than a thread's stack, or a library's buffer */

static bool watching;

static void *allocate_for_json(size_t size)
{
    return reallocate(NULL, 1, size);
}

static bool memory_is_short(void)
{
    void *spare = system_map_pages(SPARE_BYTES);
    if (spare)
        system_unmap_pages(spare, SPARE_BYTES);
    return !spare;
}

/* A library is ending the process, and cannot be asked why. This returns if nothing seems to have run out. */
static void exit_if_exhausted(bool may_lack_memory)
{
    if (threads_are_starting())
        exit_at_once("hslm: out of memory or of threads; lower --threads, or raise the limit (ulimit -v, ulimit -u)\n");
    if (may_lack_memory && memory_is_short())
        exit_out_of_memory();
    remove_own_partials();
}

static void on_exit_call(void)
{
    if (watching)
        exit_if_exhausted(true);
}

/* An abort is usually a fault, such as a failed assertion. Memory is blamed only if the last failed call lacked it. */
static void on_abort(int number)
{
    exit_if_exhausted(errno == ENOMEM || errno == EAGAIN);
    raise(number);
}

void exhaustion_watch(void)
{
    if (!system_reserve_stack())
        exit_out_of_memory();
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, free});
    watching = true;
    atexit(on_exit_call);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND}, NULL);
}

void exhaustion_unwatch(void)
{
    watching = false;
}
