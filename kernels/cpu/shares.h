/* Which of an op's tasks each thread takes. Cores differ in speed: one is an efficiency core, or its sibling is busy.
 * So shares follow each thread's measured pace. They are consecutive and change slowly, so that a row stays with one
 * core from op to op. No result depends on them. The pace is the process's, since its threads are. */
#pragma once

typedef struct {
    int begin, end;
} Range;

/* The calling thread's share of 0 … count - 1, which stays the same throughout a parallel region. */
Range thread_share(int count);

/* `for`, over that share. */
#define shared_for(index, count) \
    for (int index##_end, (index) = share_bounds(count, &index##_end); (index) < index##_end; (index)++)

static inline int share_bounds(int count, int *end)
{
    Range share = thread_share(count);
    *end = share.end;
    return share.begin;
}

/* The calling thread has done this much work, in any unit that all use, in this time. */
void thread_did(double work, double seconds);

/* Between parallel regions: moves the shares toward the paces, once enough has been timed. */
void rebalance_shares(int threads);
