/* The op table's memory entries, for every back end that runs on the CPU. Uploads and downloads are plain copies. */
#include <string.h>

#include "base/os/system.h"
#include "kernels/plain/plain.h"

static size_t available(const Ops *ops, size_t host_bytes)
{
    return host_bytes;
}

static void *allocate_host(const Ops *ops, size_t bytes)
{
    return system_map_pages(bytes);
}

static void release_host(const Ops *ops, void *memory, size_t bytes)
{
    system_unmap_pages(memory, bytes);
}

static void copy(const Ops *ops, void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static size_t prepared_size(const Ops *ops, int in, int out)
{
    return 0;
}

void install_memory(Ops *ops)
{
    ops->memory_name = "memory";
    ops->available = available;
    ops->allocate = allocate_host;
    ops->release = release_host;
    ops->upload = copy;
    ops->download = copy;
    ops->prepared_size = prepared_size;
}
