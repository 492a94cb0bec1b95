#include "trainer/engine/exchange.h"

#include <stdlib.h>

Exchange exchange_create(const Ops *ops, Arena *arena, const Ranks *ranks, real_t *total, size_t count)
{
    Exchange exchange = {ops, ranks, ranks_partition(ranks, count, sizeof(real_t), LINE_VALUES), total};
    exchange.received_count = (size_t)ranks_count(ranks) * exchange.partition.piece_items;
    exchange.received = arena_reals(arena, exchange.received_count);
    return exchange;
}

bool exchange_stage_on_host(Exchange *exchange, Error *error)
{
    size_t count = exchange->partition.items + exchange->received_count;
    exchange->staging = calloc(count, sizeof(real_t));
    if (exchange->staging)
        return true;
    return refusal(
        error, "the ranks' exchange needs %zu MB of the host's memory, which could not be had; make the model smaller",
        count * sizeof(real_t) / 1000000);
}

/* Sends the other ranks their pieces of `shard`, and fills exchange->received. */
static void scatter(const Exchange *exchange, const real_t *shard)
{
    const Ops *ops = exchange->ops;
    Partition partition = exchange->partition;
    if (!exchange->staging) {
        ranks_scatter(exchange->ranks, partition, shard, exchange->received);
        return;
    }
    real_t *received = exchange->staging + partition.items;
    ops->download(ops, exchange->staging, shard, partition.items * sizeof(real_t));
    ranks_scatter(exchange->ranks, partition, exchange->staging, received);
    ops->upload(ops, exchange->received, received, exchange->received_count * sizeof(real_t));
}

void exchange_add(const Exchange *exchange, const real_t *shard)
{
    int own = ranks_own(exchange->ranks);
    RankPiece piece = partition_piece(exchange->partition, own);
    scatter(exchange, shard);

    /* In a step's first round the sum starts from rank 0's term, and the total still holds this rank's own term. Until
     * that has been added, each partial sum goes over the term just received. */
    bool first_round = shard == exchange->total;
    real_t *total = exchange->total + piece.first;
    const real_t *sum = first_round ? NULL : total;
    for (int rank = 0; piece.count > 0 && rank < ranks_count(exchange->ranks); rank++) {
        real_t *received = exchange->received + (size_t)rank * exchange->partition.piece_items;
        const real_t *term = rank == own ? shard + piece.first : received;
        real_t *out = first_round && rank < own ? received : total;
        if (sum)
            exchange->ops->combine(exchange->ops, "shards", 1, sum, 1, term, piece.count, out);
        sum = sum ? out : term;
    }
}

void exchange_finish(const Exchange *exchange)
{
    const Ops *ops = exchange->ops;
    Partition partition = exchange->partition;
    if (!exchange->staging) {
        ranks_gather(exchange->ranks, partition, exchange->total);
        return;
    }
    RankPiece piece = partition_piece(partition, ranks_own(exchange->ranks));
    ops->download(ops, exchange->staging + piece.first, exchange->total + piece.first, piece.count * sizeof(real_t));
    ranks_gather(exchange->ranks, partition, exchange->staging);
    ops->upload(ops, exchange->total, exchange->staging, partition.items * sizeof(real_t));
}
