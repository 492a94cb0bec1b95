#include "base/os/threads.h"

#include <omp.h>

#include "base/os/environment.h"

#define OVERSUBSCRIBE "HSLM_OVERSUBSCRIBE"

static int last_asked;

void threads_use(int asked, int cpus)
{
    int most = environment_says(OVERSUBSCRIBE) ? THREADS_MAX : cpus;
    last_asked = asked;
    omp_set_num_threads(asked < most ? asked : most);
}

int threads_asked(void)
{
    return last_asked ? last_asked : omp_get_max_threads();
}

bool threads_set_by_environment(void)
{
    return environment_says("OMP_NUM_THREADS");
}

void threads_allow_oversubscribing(void)
{
    setenv(OVERSUBSCRIBE, "1", 1);
}
