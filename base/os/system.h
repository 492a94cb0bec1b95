/* What hslm needs from the operating system beyond POSIX. base/os/linux/ implements it, and holds all the code that is
 * specific to Linux. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/sha256.h"

int64_t system_peak_rss_kb(void); /* of this process alone; 0 if unknown */
int system_usable_cpus(void);     /* what affinity and the cgroup quota allow; at least 1 */
char *system_cpu_model(void);     /* may be "unknown"; the caller frees it */

/* Returns the lowest CPU that this thread may run on. A launcher gives two ranks either the same CPUs or disjoint ones,
 * so ranks share their CPUs if this number is the same. */
int system_first_cpu(void);

/* Returns how many more bytes this process can use, within the machine's, the cgroup's and its own limits. */
size_t system_available_memory(void);

/* These are its two parts, and may be infinite. */
double system_free_bytes(void);     /* of the machine and the cgroup, which other processes use too */
double system_mappable_bytes(void); /* under `ulimit -v` and -d, which count untouched pages too */

typedef struct {
    double cpus, free_bytes;
} CgroupLimits;

/* Returns the tightest limits of this process's cgroup and its ancestors, v1 or v2; infinite where there is none.
 * `root` is "", except in tests, which lay out their own proc/ and sys/ below it. */
CgroupLimits system_cgroup_limits(const char *root);

void *system_map_pages(size_t bytes); /* a large zeroed block, or NULL when there is too little memory */
void system_unmap_pages(void *memory, size_t bytes);
bool system_reserve_stack(void);      /* grows the main stack now, since a stack that cannot grow later is a crash */
void system_return_freed_pages(void); /* otherwise malloc may keep them, and they count as resident */

/* Sleeps until another thread wakes the sleepers on a 32-bit word, unless it no longer holds `value`. It may also
 * return for no reason. */
void system_sleep_while(void *word, unsigned value);
void system_wake_all(void *word);

char *system_executable_path(Error *error); /* absolute, with links followed; the caller frees it */

/* Hashes the running program, even if its file has since been replaced. */
bool system_executable_digest(Digest *digest, Error *error);

bool system_same_modification_time(const struct stat *a, const struct stat *b); /* to the nanosecond */

pid_t system_parent_of(pid_t process);                         /* 0 if unknown */
bool system_command_line_has(pid_t process, const char *text); /* in any of its words; false if unknown */

/* These return a handle for dlsym(), or NULL with the cause in dlerror(). They undo what the library may have done to
 * this thread's floating-point modes. */
void *system_load_library(const char *name);
void *system_load_libarchive(void);
void *system_load_libcurl(void);
void *system_load_openblas(void);

/* Like fork(), but the child is pinned to one of `parts` equal parts of this process's cores, and gets SIGTERM if this
 * process dies. The child must exec at once, since OpenMP does not survive a fork. */
pid_t system_fork_child(int part, int parts);
