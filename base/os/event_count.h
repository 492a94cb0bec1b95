/* A count of events that threads can wait on. A waiter reads the count, checks its own condition, and then waits for
 * the count to change, so it misses no event in between. Start an EventCount as {0}. */
#pragma once

#include <stdatomic.h>

typedef struct {
    _Alignas(64) atomic_uint count;
    atomic_int sleepers;
} EventCount;

static inline unsigned events_seen(EventCount *events)
{
    return atomic_load(&events->count);
}

void events_raise(EventCount *events); /* wakes every waiter; it makes no system call unless one is asleep */

/* What a waiter does with its core until it sleeps. */
typedef enum {
    WAIT_KEEPING_CORE, /* for a thread that others will wait for once the event comes */
    WAIT_YIELDING_CORE /* for a thread that is only looking for work */
} WaitManner;

/* Returns once the count is not `seen`. It spins briefly, and then sleeps. */
void events_wait(EventCount *events, unsigned seen, WaitManner manner);
