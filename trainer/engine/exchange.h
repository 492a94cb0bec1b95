/* Adds up the shards' gradients across ranks, in the same order as one process would. The gradient is cut into one
 * piece for each rank. Each rank adds up its own piece of every shard, and then all gather the finished pieces: a
 * reduce-scatter and an all-gather, with our own arithmetic. Built once for each precision. */
#pragma once

#include "kernels/arena.h"
#include "trainer/ranks/ranks.h"

typedef struct {
    const Ops *ops;
    const Ranks *ranks;
    Partition partition; /* of the gradient, with the sum of the losses after it */
    real_t *total;       /* the caller's. Until exchange_finish, only this rank's piece of it is valid */
    real_t *received;    /* [ranks][piece_items]: this rank's piece of each rank's shard */
    size_t received_count;
    real_t *staging; /* a host copy of a shard, then of `received`. NULL if the back end uses the host's memory */
} Exchange;

/* `total` has `count` values. */
Exchange exchange_create(const Ops *ops, Arena *arena, const Ranks *ranks, real_t *total, size_t count);

/* Allocates exchange->staging, for a back end whose memory MPI cannot reach. The caller frees it. */
bool exchange_stage_on_host(Exchange *exchange, Error *error);

/* Adds one shard from each rank to the total, in the ranks' order. A step's first shard must be the total itself. */
void exchange_add(const Exchange *exchange, const real_t *shard);

/* Gives every rank the whole total. */
void exchange_finish(const Exchange *exchange);
