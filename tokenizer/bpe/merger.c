/* Each merge has a queue of the sites where its pair has stood. Merging at a site makes two new pairs, whose merges
 * come later, so one walk through the queues in order does it all. A queue is in text order without sorting: all its
 * sites arise in one left-to-right pass, the one that made the younger of its two tokens.
 *
 * Whether a site is stale, and whether a pair has a merge, cannot be predicted. So each step is a loop of its own that
 * filters without branching: it always writes, and counts only what it keeps. */
#include "tokenizer/bpe/merger.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tokenizer/bpe/slots.h"

typedef struct {
    uint32_t *sites;
    uint32_t count, room;
} SiteQueue;

typedef struct {
    uint32_t site, id;
} PendingMerge;

/* The merges that can follow from one pass, by the new token's neighbour; 0 where there is none. */
typedef struct {
    Token before[VOCAB_MAX], after[VOCAB_MAX];
} Sequels;

struct Merger {
    const Merges *merges;
    Token byte_pairs[TOKEN_FIRST_MERGE][TOKEN_FIRST_MERGE]; /* their merges, or 0 */
    Token first_sequel[VOCAB_MAX], next_sequel[VOCAB_MAX];  /* lists: the merges whose younger part is this id */
    Sequels sequels;                                        /* of the current pass, so that no lookup needs a hash */
    SiteQueue queues[VOCAB_MAX];                                /* they keep their room from one text to the next */
    size_t queue_room;                                      /* of them all */
    uint64_t waiting[VOCAB_MAX / 64];                       /* a bit for each queue that is not empty */
    Token *slots;                                           /* with PAD before and after the text */
    bool *starts;                                           /* by slot: a token starts here */
    PendingMerge *candidates;
    size_t room; /* the longest text so far */
};

/* Of two merges of one pair only the first can ever apply, so lists run from later to earlier, and the earlier
 * overwrites. */
Merger *merger_create(const Merges *merges)
{
    Merger *merger = allocate(1, sizeof *merger);
    merger->merges = merges;
    for (size_t id = TOKEN_FIRST_MERGE; id < merges->vocab; id++) {
        Pair pair = merges->parts[id];
        Token younger = pair.left > pair.right ? pair.left : pair.right;
        if (younger >= TOKEN_FIRST_MERGE) {
            merger->next_sequel[id] = merger->first_sequel[younger];
            merger->first_sequel[younger] = (Token)id;
        } else if (!merger->byte_pairs[pair.left][pair.right]) {
            merger->byte_pairs[pair.left][pair.right] = (Token)id;
        }
    }
    return merger;
}

static void release_queues(Merger *merger)
{
    for (size_t id = 0; id < merger->merges->vocab; id++) {
        free(merger->queues[id].sites);
        merger->queues[id] = (SiteQueue){0};
    }
    merger->queue_room = 0;
}

void merger_destroy(Merger *merger)
{
    release_queues(merger);
    free(merger->starts);
    free(merger->slots);
    free(merger->candidates);
    free(merger);
}

static inline PendingMerge *propose(PendingMerge *end, Token id, uint32_t site)
{
    *end = (PendingMerge){site, id};
    return end + (id != 0);
}

static void enqueue_candidates(Merger *merger, const PendingMerge *end)
{
    for (const PendingMerge *candidate = merger->candidates; candidate < end; candidate++) {
        PendingMerge next = *candidate;
        SiteQueue *queue = &merger->queues[next.id];
        if (queue->count == queue->room) {
            merger->queue_room += queue->room + 4;
            queue->room += queue->room + 4;
            queue->sites = reallocate(queue->sites, queue->room, sizeof *queue->sites);
        }
        queue->sites[queue->count++] = next.site;
        merger->waiting[next.id / 64] |= (uint64_t)1 << next.id % 64;
    }
}

static size_t drop_stale(uint32_t *sites, size_t count, Join join, const Token *slots)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t site = sites[kept] = sites[i];
        kept += stands_at(join, slots + site);
    }
    return kept;
}

static size_t drop_overlaps(uint32_t *sites, size_t count, Join join)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || sites[i] >= sites[kept - 1] + join.length)
            sites[kept++] = sites[i];
    return kept;
}

static void set_sequels(Merger *merger, Token id, bool shown)
{
    for (Token sequel = merger->first_sequel[id]; sequel; sequel = merger->next_sequel[sequel]) {
        Pair pair = merger->merges->parts[sequel];
        *(pair.left == id ? &merger->sequels.after[pair.right] : &merger->sequels.before[pair.left]) =
            shown ? sequel : 0;
    }
}

static void enqueue_sequels(Merger *merger, Join join, const uint32_t *sites, size_t count)
{
    const Token *slots = merger->slots;
    const uint32_t *length = merger->merges->length;
    PendingMerge *end = merger->candidates;
    set_sequels(merger, join.id, true);
    for (size_t i = 0; i < count; i++) {
        uint32_t site = sites[i];
        Token before = slots[site - 1], after = slots[site + join.length];
        end = propose(end, merger->sequels.before[before], site - length[before]);
        end = propose(end, merger->sequels.after[after], site);
    }
    set_sequels(merger, join.id, false);
    enqueue_candidates(merger, end);
}

static void apply_merge(Merger *merger, Token id)
{
    Join join = join_of(merger->merges, id);
    Token *slots = merger->slots;
    bool *starts = merger->starts;
    uint32_t *sites = merger->queues[id].sites;
    size_t count = drop_stale(sites, merger->queues[id].count, join, slots);
    merger->queues[id].count = 0;
    if (join.left == join.right)
        count = drop_overlaps(sites, count, join);
    for (size_t i = 0; i < count; i++) {
        uint32_t site = sites[i];
        join_at(join, slots + site);
        starts[site + join.left_length] = false;
    }
    if (count && merger->first_sequel[id])
        enqueue_sequels(merger, join, sites, count);
}

static void apply_merges(Merger *merger, size_t count)
{
    const Token *slots = merger->slots;
    PendingMerge *end = merger->candidates;
    for (uint32_t site = 1; site < count; site++)
        end = propose(end, merger->byte_pairs[slots[site]][slots[site + 1]], site);
    enqueue_candidates(merger, end);
    for (size_t word = 0; 64 * word < merger->merges->vocab; word++)
        for (; merger->waiting[word]; merger->waiting[word] &= merger->waiting[word] - 1)
            apply_merge(merger, (Token)(64 * word + (size_t)__builtin_ctzll(merger->waiting[word])));
}

size_t merger_run(Merger *merger, Token *tokens, size_t count)
{
    if (count < 2)
        return count;
    if (count > merger->room) {
        merger->room = count;
        merger->slots = reallocate(merger->slots, count + 2, sizeof(Token));
        merger->starts = reallocate(merger->starts, count + 1, sizeof(bool));
        merger->candidates = reallocate(merger->candidates, count, sizeof(PendingMerge));
    }
    if (merger->queue_room > 32 * merger->room + 8 * merger->merges->vocab) /* text whose common pairs keep changing */
        release_queues(merger);
    Token *slots = merger->slots;
    slots[0] = slots[count + 1] = TOKEN_PAD;
    memcpy(slots + 1, tokens, count * sizeof *tokens);
    bool *starts = memset(merger->starts, true, count + 1);
    apply_merges(merger, count);
    size_t kept = 0;
    for (size_t at = 1; at <= count; at++) {
        tokens[kept] = slots[at];
        kept += starts[at];
    }
    return kept;
}
