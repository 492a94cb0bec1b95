/* The interface of lib/hslm/mpi.so, the only code that calls MPI. It moves bytes, and does no arithmetic on floats.
 * If a call fails, MPI ends the whole job. */
#pragma once

#include "base/os/module.h"

typedef struct {
    ModuleStamp stamp;
    void (*start)(int *own, int *count); /* gives this process's rank, and the number of ranks */
    void (*finish)(void);

    /* Sends to one rank while it receives from another. */
    void (*swap)(const void *out, size_t out_size, int to, void *in, size_t in_size, int from);

    /* All ranks call these together. */
    void (*broadcast)(void *bytes, int size, int from);
    void (*highest)(int *values, int count); /* replaces each value with its maximum over the ranks */
    int (*count_neighbours)(int group);      /* counts the ranks on this machine that give the same group, ≥ 0 */
} Transport;

extern const Transport hslm_mpi_transport;
