/* Device memory: pages that are locked but while the device works on them. */
#include <algorithm>
#include <map>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/cuda/stand_in.hpp"

using namespace stand_in;

static const size_t page = (size_t)sysconf(_SC_PAGESIZE);
static std::map<char *, size_t, std::less<>> allocations; /* sizes, by address */
static size_t used;
static bool is_open;

/* With a last page that is never opened. */
static size_t mapped_size(size_t bytes)
{
    return (bytes + page - 1) / page * page + page;
}

static void protect(const void *memory, size_t bytes, int access)
{
    size_t before = (uintptr_t)memory % page;
    if (mprotect((char *)memory - before, before + bytes, access) != 0)
        fault("mprotect failed");
}

static void set_open(bool open)
{
    if (is_open != open)
        for (auto [memory, bytes] : allocations)
            protect(memory, bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
    is_open = open;
}

void stand_in::open_device_memory()
{
    set_open(true);
}

void stand_in::close_device_memory()
{
    set_open(false);
}

bool stand_in::is_device_memory(const void *memory, size_t bytes)
{
    auto after = allocations.upper_bound((const char *)memory);
    if (after == allocations.begin())
        return false;
    auto [start, size] = *--after;
    return (uintptr_t)memory - (uintptr_t)start + bytes <= size;
}

/* A word counts as a pointer if it lies where heaps and stacks do, and something is mapped there. */
void stand_in::forbid_host_pointers(const void *argument, size_t bytes)
{
    for (size_t at = 0; at + sizeof(char *) <= bytes; at += sizeof(char *)) {
        char *word;
        memcpy(&word, (const char *)argument + at, sizeof word);
        bool plausible = (uintptr_t)word >> 46 != 0 && (uintptr_t)word >> 48 == 0;
        if (plausible && !is_device_memory(word, 0) && msync(word - (uintptr_t)word % page, 1, MS_ASYNC) == 0)
            fault("a kernel was given a pointer to host memory");
    }
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    *total_bytes = (size_t)setting("STAND_IN_MEMORY", 4'000'000'000);
    *free_bytes = *total_bytes - used;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    size_t free_bytes, total_bytes;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (cudaError_t status = synchronize_device())
        return status;
    log_call("allocate", bytes);
    if (bytes > free_bytes)
        return cudaErrorMemoryAllocation;
    void *pages = mmap(nullptr, mapped_size(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return cudaErrorMemoryAllocation;
    memset(pages, 0xff, std::min(bytes, 16 * page)); /* NaN, since CUDA does not clear it */
    protect(pages, mapped_size(bytes), PROT_NONE);
    ASAN_POISON_MEMORY_REGION((char *)pages + bytes, mapped_size(bytes) - bytes);
    allocations[(char *)pages] = bytes;
    used += bytes;
    *memory = pages;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory)
{
    cudaError_t status = synchronize_device();
    auto found = allocations.find((char *)memory);
    if (found == allocations.end())
        return memory ? cudaErrorInvalidValue : status;
    size_t bytes = found->second;
    ASAN_UNPOISON_MEMORY_REGION((char *)memory + bytes, mapped_size(bytes) - bytes);
    munmap(memory, mapped_size(bytes));
    allocations.erase(found);
    used -= bytes;
    return status;
}

/* Locking costs by the page in use, so copies open only their own pages, and zeroing gives whole pages back. */
static cudaError_t enqueue_on(const void *memory, size_t bytes, cudaStream_t stream, const std::function<void()> &work)
{
    return enqueue(stream, [=] {
        close_device_memory();
        protect(memory, bytes, PROT_READ | PROT_WRITE);
        work();
        protect(memory, bytes, PROT_NONE);
    });
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream)
{
    if (!is_device_memory(memory, bytes))
        return cudaErrorInvalidValue;
    return enqueue_on(memory, bytes, stream, [=] {
        size_t whole = bytes / page * page;
        size_t done = value == 0 && madvise(memory, whole, MADV_DONTNEED) == 0 ? whole : 0;
        memset((char *)memory + done, value, bytes - done);
    });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream)
{
    bool upward = kind == cudaMemcpyHostToDevice;
    const void *device = upward ? to : from, *host = upward ? from : to;
    if (!is_device_memory(device, bytes) || is_device_memory(host, 1))
        fault("a copy of %zu bytes does not match its direction, or runs past its allocation", bytes);
    log_call(upward ? "upload" : "download", bytes);
    return enqueue_on(device, bytes, stream, [=] { memcpy(to, from, bytes); });
}
