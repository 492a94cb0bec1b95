/* What we ask of the operating system beyond POSIX. base/linux/ answers for Linux, and nothing else knows it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/sha256.h"

int64_t system_peak_rss_kb(void); /* of this process alone; 0 if unknown */
int system_usable_cpus(void);     /* what affinity and the cgroup quota allow; at least 1 */
char *system_cpu_model(void);     /* "unknown" if so; the caller frees it */

/* The lowest CPU that this thread may run on. A launcher gives two ranks the same CPUs or none in common, and this
 * tells which. */
int system_first_cpu(void);

/* Bytes that this process could still fill, within the machine's, the cgroup's and its own limits. */
size_t system_available_memory(void);

/* The limits of a process's cgroup and of those above it, v1 or v2; infinite where there is none. `root` is "" but in
 * tests, which lay out their own proc/ and sys/. */
typedef struct {
    double cpus, free_bytes;
} CgroupLimits;

CgroupLimits system_cgroup_limits(const char *root);

void *system_map_pages(size_t bytes); /* a large zeroed block, or NULL when there is too little memory */
void system_unmap_pages(void *memory, size_t bytes);
void system_return_freed_pages(void); /* which the allocator may otherwise keep, and which count as resident */

char *system_executable_path(Error *error); /* absolute, with links followed; the caller frees it */

/* Of the running program, even if its file has since been replaced. */
bool system_executable_digest(Digest *digest, Error *error);

bool system_same_modification_time(const struct stat *a, const struct stat *b); /* to the nanosecond */

/* A handle for dlsym(), or NULL with the cause in dlerror(). */
void *system_load_libcurl(void);
void *system_load_openblas(void);

/* fork(), with a child that keeps to one of `parts` equal parts of our cores, and gets SIGTERM if we die. It must exec
 * at once, since OpenMP does not survive a fork. */
pid_t system_fork_child(int part, int parts);
