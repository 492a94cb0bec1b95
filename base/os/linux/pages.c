/* Large blocks of memory, straight from the kernel. */
#include <alloca.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/os/system.h"

void *system_map_pages(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE); /* a training step touches more small pages than the TLB holds */
    return memory;
}

void system_unmap_pages(void *memory, size_t bytes)
{
    munmap(memory, bytes);
}

/* The kernel extends the stack to the lowest byte that is touched, and never shrinks it. */
bool system_reserve_stack(void)
{
    enum { DEEPEST_BYTES = 512 << 10 };
    struct rlimit limit;
    size_t bytes = getrlimit(RLIMIT_STACK, &limit) == 0 ? MIN(DEEPEST_BYTES, limit.rlim_cur / 2) : DEEPEST_BYTES;
    void *room = system_map_pages(bytes);
    if (!room)
        return false;
    system_unmap_pages(room, bytes);
    volatile char *lowest = alloca(bytes);
    *lowest = 0;
    return true;
}

void system_return_freed_pages(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
