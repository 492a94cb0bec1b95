/* Reads the CPU model, and the limits and use of CPUs and memory, from /proc and the cgroups. */
#include <math.h>
#include <omp.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/os/linux/fields.h"
#include "base/os/system.h"

static double cpu_quota(const char *group)
{
    AUTO_FREE char *v2 = read_field(group, "cpu.max", ""); /* "QUOTA PERIOD" */
    if (v2 && strchr(v2, ' '))
        return read_amount(group, "cpu.max", "") / strtod(strchr(v2, ' '), NULL);
    return read_amount(group, "cpu.cfs_quota_us", "") / read_amount(group, "cpu.cfs_period_us", "");
}

static double memory_used(const char *group, const char *label)
{
    return fmax(0, read_amount(group, "memory.stat", label));
}

/* Cached files count as free, since the kernel gives them up. It cannot give up shared memory, which includes the files
 * of a tmpfs. Past memory.high a process is not killed, but is slowed almost to a halt. */
static double free_bytes(const char *group)
{
    double v2 = fmin(read_amount(group, "memory.max", ""), read_amount(group, "memory.high", ""));
    double v1 = read_amount(group, "memory.limit_in_bytes", "");
    return fmin(v2 - memory_used(group, "anon ") - memory_used(group, "shmem "),
                v1 - memory_used(group, "total_rss ") - memory_used(group, "total_shmem "));
}

/* Tightens `limits` by one line of /proc/self/cgroup, "ID:CONTROLLERS:/PATH", from PATH up to the root. In a container
 * PATH may not exist, and the mount's root is then the group. */
static void apply_hierarchy(CgroupLimits *limits, const char *root, char *line)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line)
        return;
    line[strcspn(line, "\n")] = '\0';
    for (char *end = line + strlen(line); end; end = strrchr(line, '/')) {
        *end = '\0';
        AUTO_FREE char *group = format_text("%s/sys/fs/cgroup/%s%s", root, controllers, line);
        limits->cpus = fmin(limits->cpus, cpu_quota(group));
        limits->free_bytes = fmin(limits->free_bytes, free_bytes(group));
    }
}

CgroupLimits system_cgroup_limits(const char *root)
{
    CgroupLimits limits = {INFINITY, INFINITY};
    AUTO_FREE char *path = format_text("%s/proc/self/cgroup", root);
    AUTO_CLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;)
        apply_hierarchy(&limits, root, line);
    return limits;
}

int64_t system_peak_rss_kb(void)
{
    return (int64_t)fmax(0, read_amount("/proc/self", "status", "VmHWM"));
}

int system_usable_cpus(void)
{
    /* OpenMP knows the affinity from before OMP_PROC_BIND pinned this thread, but not the quota. */
    return (int)fmax(1, fmin(omp_get_num_procs(), floor(system_cgroup_limits("").cpus)));
}

static double room_under_limit(int resource, const char *usage_label)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * fmax(0, read_amount("/proc/self", "status", usage_label));
}

double system_mappable_bytes(void)
{
    return fmin(room_under_limit(RLIMIT_AS, "VmSize"), room_under_limit(RLIMIT_DATA, "VmData"));
}

double system_free_bytes(void)
{
    return fmin(1024 * read_amount("/proc", "meminfo", "MemAvailable"), system_cgroup_limits("").free_bytes);
}

size_t system_available_memory(void)
{
    double bytes = fmin(system_free_bytes(), system_mappable_bytes());
    return bytes < (double)SIZE_MAX ? (size_t)fmax(0, bytes) : SIZE_MAX;
}

char *system_cpu_model(void)
{
    char *model = read_field("/proc", "cpuinfo", "model name");
    if (model)
        return model;
    AUTO_FREE char *maker = read_field("/proc", "cpuinfo", "CPU implementer");
    AUTO_FREE char *part = read_field("/proc", "cpuinfo", "CPU part");
    return maker && part ? format_text("Arm implementer %s, part %s", maker, part) : copy_text("unknown");
}
