#include "trainer/ranks/launch.h"

#include <math.h>
#include <omp.h>

#include "base/memory.h"
#include "base/os/environment.h"
#include "base/os/system.h"
#include "base/version.h"

#define SLURM_TASKS "SLURM_STEP_NUM_TASKS"

/* Returns the name of the variable that counts the ranks, or NULL. MPI's variables come first, since mpirun may run
 * inside Slurm. SLURM_NTASKS will not do: it counts a whole allocation's tasks, and is set in a batch script too. */
static const char *counting_variable(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (getenv(names[i]))
            return names[i];
    bool in_shell = getenv("SLURM_PTY_PORT"); /* in the shell of `srun --pty`, only the first task runs commands */
    return getenv(SLURM_TASKS) && !in_shell ? SLURM_TASKS : NULL;
}

long ranks_launched(void)
{
    const char *variable = counting_variable(), *text = variable ? getenv(variable) : NULL;
    return text && !environment_says("HSLM_ALONE") ? strtol(text, NULL, 10) : 1;
}

/* Its errors are the second half of a sentence, which ranks_join begins. */
static bool start(Ranks *ranks, const char *variable, long expected, Error *error)
{
    if (strcmp(variable, SLURM_TASKS) == 0 && !getenv("PMIX_RANK"))
        return refusal(error, "srun has given them no way to reach each other; add --mpi=pmix");
    ModuleRequest request = {
        .file = "mpi.so",
        .symbol = "hslm_mpi_transport",
        .stamp = {hslm_commit, sizeof(Transport)},
        .feature = "MPI",
        .how_to_build = "build it where Open MPI is installed",
        .name = "the MPI module",
        .how_to_load = "install Open MPI or add its folder to LD_LIBRARY_PATH",
    };
    ranks->transport = module_load(&request, error);
    if (!ranks->transport)
        return false;
    ranks->transport->start(&ranks->own, &ranks->count);
    if (ranks->count == expected)
        return true;
    ranks->transport->finish();
    return refusal(error, "MPI counts %d; use the launcher of the MPI that hslm was built with", ranks->count);
}

bool ranks_join(Ranks **ranks, Error *error)
{
    const char *variable = counting_variable();
    long expected = ranks_launched();
    *ranks = NULL;
    if (!variable || expected <= 1)
        return true;
    AUTO_FREE Ranks *joined = allocate(1, sizeof *joined);
    if (!start(joined, variable, expected, error)) {
        error_prepend(error, "%s says that %ld processes share this run, but ", variable, expected);
        error_append(error, ". If each is to make a run of its own, set HSLM_ALONE=1");
        return false;
    }
    *ranks = TAKE(joined);
    return true;
}

void ranks_leave(Ranks *ranks)
{
    ranks->transport->finish();
    free(ranks);
}

/* Ranks whose affinity masks start at the same CPU are taken to share those CPUs. A cgroup's quota is taken to be
 * shared by all ranks on the machine. */
int ranks_cpu_share(const Ranks *ranks)
{
    int on_machine = ranks->transport->count_neighbours(0);
    int on_same_cpus = ranks->transport->count_neighbours(system_first_cpu());
    return (int)fmax(1, fmin((double)omp_get_num_procs() / on_same_cpus, system_cgroup_limits("").cpus / on_machine));
}
