#include "base/os/threads.h"

#include <omp.h>

#include "base/math/float_modes.h"
#include "base/os/environment.h"

#define OVERSUBSCRIBE "HSLM_OVERSUBSCRIBE"

static int last_asked;
static _Atomic bool starting;

void threads_use(int asked, int cpus)
{
    int most = environment_says(OVERSUBSCRIBE) ? THREADS_MAX : cpus;
    if (asked > omp_get_thread_limit())
        asked = omp_get_thread_limit();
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

bool threads_start(Error *error)
{
    bool standard = true;
    /* LLVM's OpenMP gives this thread's modes to the others, and restores them after the region. So these go first. */
    float_modes_reset();
    starting = true;
#pragma omp parallel reduction(&& : standard)
    {
        float_modes_reset();
        standard = float_modes_are_standard();
    }
    starting = false;
    if (!standard)
        return refusal(error, "this process flushes subnormal numbers or does not round to nearest, and that could not "
                              "be undone; run hslm without the emulator or preloaded library that does it");
    return true;
}

bool threads_are_starting(void)
{
    return starting;
}
