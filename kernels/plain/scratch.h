/* Per-thread scratch memory for ops that run on the CPU. Its contents do not last from one op to the next. */
#pragma once

#include <omp.h>

#include "kernels/ops.h"

static inline void *scratch_of(const Ops *ops, int thread)
{
    return ops->scratch + (size_t)thread * ops->scratch_size;
}

/* Returns the calling thread's scratch. There is one for each of ops->threads, so a parallel region that uses it must
 * say num_threads(ops->threads). */
static inline void *thread_scratch(const Ops *ops)
{
    return scratch_of(ops, omp_get_thread_num());
}
