#include "cli/ranks.h"

#include "base/os/threads.h"
#include "cli/output.h"
#include "trainer/ranks/launch.h"

/* A rank's threads default to its share of the CPUs, which also caps a count that the user chose. */
static void share_cpus(const Ranks *ranks, const Arguments *arguments)
{
    bool chosen = flag_given(arguments, "--threads") || threads_set_by_environment();
    int share = ranks_cpu_share(ranks);
    threads_use(chosen || threads_asked() < share ? threads_asked() : share, share);
}

int run_on_ranks(WorkOnRanks *work, const Arguments *arguments, Error *error)
{
    Ranks *ranks;
    if (!ranks_join(&ranks, error))
        return error->kind;
    if (!ranks)
        return work(NULL, arguments, error);
    share_cpus(ranks, arguments);
    int status = work(ranks, arguments, error);
    /* Print here and not in main(), since mpirun kills all ranks as soon as one exits with a status other than 0. */
    status = ranks_highest(ranks, ranks->own == 0 ? output_finish(status, error) : 0);
    error->message[0] = '\0';
    ranks_leave(ranks);
    return status;
}
