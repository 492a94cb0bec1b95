/* The processes (ranks) that share one run, and the collective operations between them. A NULL Ranks stands for a
 * process that is alone, and needs no MPI. All ranks must call the functions that communicate, in the same order. */
#pragma once

#include "trainer/ranks/transport.h"

typedef struct {
    int own, count; /* this process's rank, from 0, and the number of ranks */
    const Transport *transport;
    double memory_share; /* the bytes that were free at the start, divided among the ranks on this machine */
} Ranks;

static inline int ranks_own(const Ranks *ranks)
{
    return ranks ? ranks->own : 0;
}

static inline int ranks_count(const Ranks *ranks)
{
    return ranks ? ranks->count : 1;
}

/* Returns whether all ranks are ok. If not, each gets the error of the lowest rank that failed, with "rank N: " before
 * it unless that is rank 0. */
bool ranks_agree(const Ranks *ranks, bool ok, Error *error);

/* Returns the maximum of `value` over the ranks. */
int ranks_highest(const Ranks *ranks, int value);

/* Replaces each value with its maximum over the ranks. */
void ranks_highest_each(const Ranks *ranks, int *values, int count);

/* Overwrites every rank's bytes with those of rank 0. */
void ranks_copy_from_first(const Ranks *ranks, void *bytes, int size);

/* An array of items, cut into one piece of piece_items for each rank. The last pieces may be shorter, or empty. */
typedef struct {
    size_t items, item_size, piece_items;
} Partition;

typedef struct {
    size_t first, count;
} RankPiece;

/* Makes piece_items a multiple of `multiple`. Neither of these two communicates. */
Partition ranks_partition(const Ranks *ranks, size_t items, size_t item_size, size_t multiple);
RankPiece partition_piece(Partition partition, int rank);

/* Sends each other rank its piece of `array`. The piece from rank r is stored at item r × piece_items of `received`. */
void ranks_scatter(const Ranks *ranks, Partition partition, const void *array, void *received);

/* Each rank has filled its own piece of `array`. This fills in the other ranks' pieces. */
void ranks_gather(const Ranks *ranks, Partition partition, void *array);
