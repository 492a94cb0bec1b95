#include "trainer/ranks/ranks.h"

#include <sys/param.h>

bool ranks_agree(const Ranks *ranks, bool ok, Error *error)
{
    if (!ranks)
        return ok;
    /* The lowest rank that failed gives the highest number. If none did, first_failed is the count. */
    int first_failed = ranks->count - ranks_highest(ranks, ok ? 0 : ranks->count - ranks->own);
    if (first_failed == ranks->count)
        return true;
    ranks->transport->broadcast(error, sizeof *error, first_failed);
    if (first_failed > 0)
        error_prepend(error, "rank %d: ", first_failed);
    return false;
}

void ranks_highest_each(const Ranks *ranks, int *values, int count)
{
    if (ranks)
        ranks->transport->highest(values, count);
}

int ranks_highest(const Ranks *ranks, int value)
{
    ranks_highest_each(ranks, &value, 1);
    return value;
}

void ranks_copy_from_first(const Ranks *ranks, void *bytes, int size)
{
    if (ranks)
        ranks->transport->broadcast(bytes, size, 0);
}

Partition ranks_partition(const Ranks *ranks, size_t items, size_t item_size, size_t multiple)
{
    size_t round = (size_t)ranks_count(ranks) * multiple;
    return (Partition){items, item_size, (items + round - 1) / round * multiple};
}

RankPiece partition_piece(Partition partition, int rank)
{
    size_t first = MIN(rank * partition.piece_items, partition.items);
    return (RankPiece){first, MIN(partition.piece_items, partition.items - first)};
}

static RankPiece piece_in_bytes(Partition partition, int rank)
{
    RankPiece piece = partition_piece(partition, rank);
    return (RankPiece){piece.first * partition.item_size, piece.count * partition.item_size};
}

/* The ranks form a ring. In each round every rank sends to the one that is `distance` ahead, and receives from the one
 * that is as far behind, so no two send to the same rank at once. */
static int rank_at(const Ranks *ranks, int distance)
{
    return (ranks->own + ranks->count + distance) % ranks->count;
}

void ranks_scatter(const Ranks *ranks, Partition partition, const void *array, void *received)
{
    for (int distance = 1; distance < ranks_count(ranks); distance++) {
        int to = rank_at(ranks, distance), from = rank_at(ranks, -distance);
        RankPiece theirs = piece_in_bytes(partition, to), own = piece_in_bytes(partition, ranks->own);
        char *place = (char *)received + (size_t)from * partition.piece_items * partition.item_size;
        ranks->transport->swap((const char *)array + theirs.first, theirs.count, to, place, own.count, from);
    }
}

void ranks_gather(const Ranks *ranks, Partition partition, void *array)
{
    for (int distance = 1; distance < ranks_count(ranks); distance++) {
        int to = rank_at(ranks, distance), from = rank_at(ranks, -distance);
        RankPiece theirs = piece_in_bytes(partition, from), own = piece_in_bytes(partition, ranks->own);
        ranks->transport->swap((char *)array + own.first, own.count, to, (char *)array + theirs.first, theirs.count,
                               from);
    }
}
