/* CPU affinity: which CPUs this process may use, and how child processes divide them. */
#include <omp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/system.h"

int system_first_cpu(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed))
                return cpu;
    return 0;
}

/* With OMP_PROC_BIND, this thread is pinned to one place, and only OpenMP remembers the others. */
static cpu_set_t allowed_cpus(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpus[CPU_SETSIZE], count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            CPU_SET(cpus[i], &allowed);
    }
    return allowed;
}

/* Identifies the core of a CPU by its first hardware thread. */
static long core_of(int cpu)
{
    AUTO_FREE char *path = format_text("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    size_t size;
    AUTO_FREE char *siblings = read_file(path, 4096, &size, &(Error){0});
    return siblings ? strtol(siblings, NULL, 10) : cpu;
}

static int compare_longs(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* The CPUs are sorted by core, so that a core's hardware threads stay together. If there are more parts than CPUs, some
 * parts share one. */
static cpu_set_t part_of_cpus(int part, int parts)
{
    cpu_set_t allowed = allowed_cpus(), chosen;
    long sort_keys[CPU_SETSIZE];
    int count = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            sort_keys[count++] = core_of(cpu) * CPU_SETSIZE + cpu;
    qsort(sort_keys, (size_t)count, sizeof *sort_keys, compare_longs);
    CPU_ZERO(&chosen);
    int first = part * count / parts, end = (part + 1) * count / parts;
    for (int i = first; i < count && (i < end || i == first); i++)
        CPU_SET(sort_keys[i] % CPU_SETSIZE, &chosen);
    return chosen;
}

pid_t system_fork_child(int part, int parts)
{
    cpu_set_t cpus = part_of_cpus(part, parts);
    pid_t parent = getpid(), child = fork();
    if (child != 0)
        return child;
    /* Only plain system calls may follow, since another thread may have held one of the C library's locks. */
    sched_setaffinity(0, sizeof cpus, &cpus); /* if it fails, the child is only slower */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(128 + SIGTERM);
    return 0;
}
