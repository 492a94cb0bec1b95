#include "kernels/cpu/shares.h"

#include <math.h>
#include <omp.h>
#include <stddef.h>
#include <stdint.h>

#include "base/os/threads.h"

#define TIMED_SECONDS 1e-3 /* the work to record before each rebalancing */
#define MOVE 0.3           /* a share moves this fraction of the way to its measured pace */
#define LARGEST_MOVE 1.04  /* but by no more than this ratio, so that one interruption matters little */
#define WIDEST_RATIO 2.0   /* the limit on the ratio of a share to an even one, either way */

/* With fewer tasks per thread than this, shares are even: rounding to whole tasks could lose more than pacing wins. */
enum { FEWEST_TASKS = 8 };

/* What each thread has recorded since the last rebalancing. Each entry has its own cache line. */
static struct {
    _Alignas(64) double work;
    double seconds;
} timed[THREADS_MAX];

/* Thread t takes the tasks from fraction cuts[t] to cuts[t + 1]. A team of any other size gets even shares. */
static struct {
    int threads;
    double cuts[THREADS_MAX + 1];
} team;

Range thread_share(int count)
{
    int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    if (threads != team.threads || count < FEWEST_TASKS * threads)
        return (Range){(int)(count * thread / threads), (int)(count * (thread + 1) / threads)};
    return (Range){(int)(count * team.cuts[thread] + 0.5), (int)(count * team.cuts[thread + 1] + 0.5)};
}

void record_work(double work, double seconds)
{
    int thread = omp_get_thread_num();
    if (thread < team.threads && work > 0) {
        timed[thread].work += work;
        timed[thread].seconds += seconds;
    }
}

static double clamp_ratio(double ratio, double limit)
{
    return fmax(1 / limit, fmin(ratio, limit));
}

/* Sets the shares in proportion to `weights`, or evenly if that is NULL, and clears the timings. */
static void cut_shares(int threads, const double *weights)
{
    team.threads = threads;
    for (int t = 0; t < threads; t++) {
        team.cuts[t + 1] = team.cuts[t] + (weights ? weights[t] : 1);
        timed[t].work = timed[t].seconds = 0;
    }
    for (int t = 1; t <= threads; t++)
        team.cuts[t] /= team.cuts[threads];
}

void rebalance_shares(int threads)
{
    if (threads > THREADS_MAX)
        return;
    if (threads != team.threads)
        cut_shares(threads, NULL);
    if (timed[0].seconds < TIMED_SECONDS)
        return;
    double mean_pace = 0, weights[THREADS_MAX];
    for (int t = 0; t < threads; t++) {
        if (timed[t].seconds <= 0) /* it had no task, so there is nothing to compare */
            return;
        mean_pace += timed[t].work / timed[t].seconds / threads;
    }
    for (int t = 0; t < threads; t++) {
        double share = (team.cuts[t + 1] - team.cuts[t]) * threads, pace = timed[t].work / timed[t].seconds / mean_pace;
        weights[t] = clamp_ratio(share * clamp_ratio(1 + MOVE * (pace / share - 1), LARGEST_MOVE), WIDEST_RATIO);
    }
    cut_shares(threads, weights);
}
