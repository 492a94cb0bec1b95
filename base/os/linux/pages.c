/* Large blocks of memory, straight from the kernel. */
#include <malloc.h>
#include <sys/mman.h>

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

void system_return_freed_pages(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
