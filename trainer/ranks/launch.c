#include "trainer/ranks/launch.h"

#include <math.h>
#include <omp.h>

#include "base/math/float_modes.h"
#include "base/memory.h"
#include "base/os/environment.h"
#include "base/os/system.h"
#include "base/version.h"
#include "trainer/ranks/slurm.h"

/* Returns the name of the variable that counts the ranks, or NULL. MPI's variables come first, since mpirun may run
 * inside Slurm. SLURM_NTASKS will not do: it counts a whole allocation's tasks, and is set in a batch script too. Nor
 * will srun's PMI_SIZE, which may be that of an outer step. */
static const char *counting_variable(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return "OMPI_COMM_WORLD_SIZE";
    if (getenv("PMI_SIZE") && !slurm_set_pmi())
        return "PMI_SIZE";
    return slurm_launched_this() ? SLURM_TASKS : NULL;
}

long ranks_launched(void)
{
    const char *variable = counting_variable(), *text = variable ? getenv(variable) : NULL;
    return text && !environment_says("HSLM_ALONE") ? strtol(text, NULL, 10) : 1;
}

/* Its errors are the second half of a sentence, which ranks_join begins. */
static bool start(Ranks *ranks, const char *variable, long expected, Error *error)
{
    if (strcmp(variable, SLURM_TASKS) == 0 && !slurm_connects_tasks())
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
    float_modes_reset(); /* MPI has loaded libraries of its own */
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
    double free_bytes = fmax(0, system_free_bytes()); /* first, since no rank allocates until all have counted */
    joined->memory_share = free_bytes / joined->transport->count_neighbours(0);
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
