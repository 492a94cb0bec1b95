#include "kernels/cpu/shares.h"

#include <math.h>
#include <omp.h>
#include <stddef.h>
#include <stdint.h>

#include "base/os/threads.h"

#define TIMED_SECONDS 1e-3 /* between moves */
#define MOVE 0.3           /* of the way to the measured pace */
#define LARGEST_MOVE 1.04  /* as a ratio, so that one interruption matters little */
#define WIDEST_RATIO 2.0   /* of a share to an even one */

/* With fewer tasks to a thread, rounding to whole ones can lose more than the paces win. */
enum { FEWEST_TASKS = 8 };

/* Each on its own cache line. */
static struct {
    _Alignas(64) double work;
    double seconds;
} timed[THREADS_MAX];

/* In a team of this size, thread t has the tasks from cuts[t] to cuts[t + 1], as fractions of all. */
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

void thread_did(double work, double seconds)
{
    int thread = omp_get_thread_num();
    if (thread < team.threads && work > 0) {
        timed[thread].work += work;
        timed[thread].seconds += seconds;
    }
}

static double within(double ratio, double limit)
{
    return fmax(1 / limit, fmin(ratio, limit));
}

/* Shares in proportion to `weights`, and the clocks at zero. */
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
        weights[t] = within(share * within(1 + MOVE * (pace / share - 1), LARGEST_MOVE), WIDEST_RATIO);
    }
    cut_shares(threads, weights);
}
