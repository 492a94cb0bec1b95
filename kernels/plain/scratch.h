/* Scratch memory for ops that run on the CPU. It keeps nothing from one op to the next. */
#pragma once

#include <omp.h>

#include "kernels/ops.h"

static inline void *scratch_of(const Ops *ops, int thread)
{
    return ops->scratch + (size_t)thread * ops->scratch_size;
}

/* The calling thread's. A parallel region that uses it must say num_threads(ops->threads). */
static inline void *thread_scratch(const Ops *ops)
{
    return scratch_of(ops, omp_get_thread_num());
}
