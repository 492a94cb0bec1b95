/* Tests how tasks are shared among threads, with invented timings. */
#include "tests/support/unit.h"

#include <omp.h>

#include "base/math/random.h"
#include "kernels/cpu/shares.h"
#include "tests/support/rounds.h"

enum { MOST_THREADS = 7 };

/* Collects every thread's share, and asserts that they cover all the tasks with no gap or overlap. */
static void take_shares(int threads, int count, Range shares[MOST_THREADS])
{
#pragma omp parallel num_threads(threads)
    shares[omp_get_thread_num()] = thread_share(count);
    for (int t = 0; t < threads; t++) {
        assert_int_equal(shares[t].begin, t ? shares[t - 1].end : 0);
        assert_true(shares[t].end >= shares[t].begin);
    }
    assert_int_equal(shares[threads - 1].end, count);
}

/* Records the given pace for each thread and rebalances, `times` times over. */
static void work_at(int threads, const double *paces, int times)
{
    rebalance_shares(threads);
    for (int i = 0; i < times; i++) {
#pragma omp parallel num_threads(threads)
        record_work(paces[omp_get_thread_num()], 1);
        rebalance_shares(threads);
    }
}

static void shares_cover_every_task_once(void **state)
{
    uint64_t stream = 1;
    for (int round = 0; round < 60 * test_rounds(); round++) {
        int threads = 1 + round / 4 % MOST_THREADS;
        double paces[MOST_THREADS];
        for (int t = 0; t < threads; t++)
            paces[t] = 0.001 + 100 * random_unit(&stream) * random_unit(&stream);
        work_at(threads, paces, 5);
        Range shares[MOST_THREADS];
        take_shares(threads, round, shares);
        take_shares(threads, (int)(random_unit(&stream) * INT32_MAX), shares);
        take_shares(1 + threads % MOST_THREADS, 1000, shares);
    }
}

static void shares_follow_the_paces(void **state)
{
    Range shares[MOST_THREADS];
    work_at(3, (double[]){3, 5, 2}, 60);
    take_shares(3, 1000, shares);
    assert_int_equal(shares[0].end, 300);
    assert_int_equal(shares[1].end, 800);

    take_shares(3, 6, shares); /* too few tasks, so the shares are even */
    assert_int_equal(shares[0].end, 2);
    assert_int_equal(shares[1].end, 4);
}

static void one_interruption_moves_little_and_no_thread_is_left_out(void **state)
{
    Range shares[MOST_THREADS];
    work_at(2, (double[]){1, 1}, 60);
    work_at(2, (double[]){1e-3, 1}, 1);
    take_shares(2, 1000, shares);
    assert_in_range(shares[0].end, 475, 499);
    work_at(2, (double[]){1e-3, 1}, 60);
    take_shares(2, 1000, shares);
    assert_in_range(shares[0].end, 200, 260);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_cover_every_task_once),
        cmocka_unit_test(shares_follow_the_paces),
        cmocka_unit_test(one_interruption_moves_little_and_no_thread_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
