#include <omp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/os/system.h"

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

/* The first hardware thread of the core that a CPU is on. */
static long core_of(int cpu)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    Error ignored;
    size_t size;
    char *siblings = read_file(path, 4096, &size, &ignored);
    long core = siblings ? strtol(siblings, NULL, 10) : cpu;
    free(siblings);
    return core;
}

static int compare_ranks(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* A core's hardware threads stay together. With more parts than CPUs, parts share. */
static cpu_set_t part_of_cpus(int part, int parts)
{
    cpu_set_t allowed = allowed_cpus(), chosen;
    long ranks[CPU_SETSIZE];
    int count = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            ranks[count++] = core_of(cpu) * CPU_SETSIZE + cpu;
    qsort(ranks, (size_t)count, sizeof *ranks, compare_ranks);
    CPU_ZERO(&chosen);
    int first = part * count / parts, end = (part + 1) * count / parts;
    for (int i = first; i < count && (i < end || i == first); i++)
        CPU_SET(ranks[i] % CPU_SETSIZE, &chosen);
    return chosen;
}

pid_t system_fork_child(int part, int parts)
{
    cpu_set_t cpus = part_of_cpus(part, parts);
    pid_t parent = getpid(), child = fork();
    if (child != 0)
        return child;
    sched_setaffinity(0, sizeof cpus, &cpus); /* if it fails, the child is only slower */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(128 + SIGTERM);
    return 0;
}
