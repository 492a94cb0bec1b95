/* Divides an op's tasks among the threads, in proportion to each thread's measured pace.
 *
 * Cores differ in speed: one may be an efficiency core, or have a busy sibling. A share is a consecutive range and
 * changes slowly, so a row stays in one core's cache from op to op. No result depends on the shares. Their state is
 * global, because all op tables in a process use the same threads. */
#pragma once

typedef struct {
    int begin, end; /* end is excluded */
} Range;

/* Returns the calling thread's share of tasks 0 … count - 1. It stays the same throughout a parallel region. */
Range thread_share(int count);

/* A `for` loop over the calling thread's share, with no barrier at its end. */
#define shared_for(index, count) \
    for (int index##_end, (index) = share_bounds(count, &index##_end); (index) < index##_end; (index)++)

static inline int share_bounds(int count, int *end)
{
    Range share = thread_share(count);
    *end = share.end;
    return share.begin;
}

/* Records that the calling thread did `work` in `seconds`. Any unit of work will do, if all threads use the same. */
void record_work(double work, double seconds);

/* Moves the shares toward the recorded paces, once enough time is recorded. Call it outside any parallel region. */
void rebalance_shares(int threads);
