#include "base/os/event_count.h"

#include <sched.h>
#include <stdbool.h>

#include "base/os/clock.h"
#include "base/os/system.h"

/* Waking a sleeper takes tens of microseconds, so a wait for another thread's last task is best spent spinning. A
 * waiter that offers its core to others costs them little, and can afford to go on for longer. */
static const double SPIN_SECONDS[] = {[WAIT_KEEPING_CORE] = 100e-6, [WAIT_YIELDING_CORE] = 500e-6};
static const double SECONDS_BEFORE_YIELDING = 10e-6;

void events_raise(EventCount *events)
{
    atomic_fetch_add(&events->count, 1);
    if (atomic_load(&events->sleepers) > 0)
        system_wake_all(&events->count);
}

/* Lets the other thread of a shared core run at full speed. */
static void pause_briefly(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Returns whether the event came while spinning. */
static bool spin(EventCount *events, unsigned seen, WaitManner manner)
{
    double began = clock_seconds();
    while (events_seen(events) == seen) {
        double waited = clock_seconds() - began;
        if (waited > SPIN_SECONDS[manner])
            return false;
        if (manner == WAIT_YIELDING_CORE && waited > SECONDS_BEFORE_YIELDING)
            sched_yield();
        else
            pause_briefly();
    }
    return true;
}

void events_wait(EventCount *events, unsigned seen, WaitManner manner)
{
    if (spin(events, seen, manner))
        return;
    atomic_fetch_add(&events->sleepers, 1);
    while (events_seen(events) == seen)
        system_sleep_while(&events->count, seen);
    atomic_fetch_sub(&events->sleepers, 1);
}
