/* A stress test of the scheduler, which is also built with ThreadSanitizer. That cannot see into OpenMP, so the threads
 * here are POSIX ones. The tasks use no atomics, so it reports any hand-over that the scheduler fails to order. */
#include "tests/support/unit.h"

#include <pthread.h>
#include <unistd.h>

#include "base/math/random.h"
#include "base/memory.h"
#include "base/os/team_region.h"
#include "tests/support/rounds.h"

enum { THREADS = 64, ITEMS_MAX = 200, STRANDS_MAX = 12, LOOPS = 60 };

/* Now and then a thread stops, for about as long as it takes the others to fall asleep. */
static void maybe_stop(uint64_t key)
{
    if (random_mix(key) % 97 == 0)
        usleep((useconds_t)(random_mix(~key) % 400));
}

/* Each loop adds 1 to `count` cells, of which the next loop's threads read others. */
typedef struct {
    Team *team;
    uint64_t seed;
    int count, grain;
    int cells[ITEMS_MAX], expected[ITEMS_MAX];
    bool is_wrong;
} Counter;

static void add_one(const void *args, Range items)
{
    Counter *counter = *(Counter *const *)args;
    maybe_stop(counter->seed + (uint64_t)items.begin);
    bool whole_tasks =
        items.begin % counter->grain == 0 && (items.end % counter->grain == 0 || items.end == counter->count);
    for (int i = items.begin; i < items.end; i++)
        counter->cells[i] += whole_tasks ? 1 : 1000;
}

static void count_up(Counter *counter)
{
    counter->count = (int)(random_next(&counter->seed) % ITEMS_MAX);
    counter->grain = 1 + (int)(random_next(&counter->seed) % 7);
    maybe_stop(counter->seed - 1);
    team_for(counter->team, counter->count, counter->grain, add_one, &counter);
    for (int i = 0; i < ITEMS_MAX; i++) {
        counter->expected[i] += i < counter->count;
        counter->is_wrong |= counter->cells[i] != counter->expected[i];
    }
}

typedef struct {
    int size, strands;
    Counter leader, by_strand[STRANDS_MAX];
    int strand_runs[STRANDS_MAX], slot_owner[STRANDS_MAX];
    int errands;
} Stress;

static void run_strand(const void *args, int index, int slot)
{
    Stress *stress = *(Stress *const *)args;
    Counter *counter = &stress->by_strand[index];
    stress->strand_runs[index]++;
    if (slot >= stress->size || slot >= stress->strands) {
        counter->is_wrong = true;
        return;
    }
    stress->slot_owner[slot] = index;
    for (int i = 0; i < 3; i++)
        count_up(counter);
    counter->is_wrong |= stress->slot_owner[slot] != index;
}

static void run_loops(void *context)
{
    Stress *stress = context;
    for (int loop = 0; loop < LOOPS; loop++) {
        count_up(&stress->leader);
        if (loop % 6)
            continue;
        stress->strands = (int)(random_next(&stress->leader.seed) % (STRANDS_MAX + 1));
        team_each(stress->leader.team, stress->strands, run_strand, &stress);
        for (int i = 0; i < STRANDS_MAX; i++) {
            stress->leader.is_wrong |= stress->strand_runs[i] != (i < stress->strands) || stress->by_strand[i].is_wrong;
            stress->strand_runs[i] = 0;
        }
    }
}

static void do_errand(void *context)
{
    ((Stress *)context)->errands++;
}

static void lead(void *context)
{
    Stress *stress = context;
    int before = stress->errands;
    team_run_with_errand(stress->leader.team, (Work){run_loops, stress}, (Work){do_errand, stress});
    stress->leader.is_wrong |= stress->errands != before + 1;
}

typedef struct {
    Team *team;
    Region *region;
    int member;
    pthread_t thread;
} Helper;

static void *attend(void *argument)
{
    Helper *helper = argument;
    team_join(helper->team, helper->region, helper->member);
    return NULL;
}

/* Only the first `present` threads of the team come at all. */
static void stress_team(int size, int present, uint64_t seed)
{
    Team *team = team_create(size);
    Stress stress = {size, .leader = {team, random_mix(seed) | 1}};
    for (int i = 0; i < STRANDS_MAX; i++)
        stress.by_strand[i] = (Counter){team, random_next(&stress.leader.seed)};
    for (int round = 1; round <= 3; round++) {
        Region region = {{lead, &stress}, .leading = 1};
        Helper helpers[THREADS];
        for (int member = 1; member < present; member++) {
            helpers[member] = (Helper){team, &region, member};
            assert_int_equal(pthread_create(&helpers[member].thread, NULL, attend, &helpers[member]), 0);
        }
        team_join(team, &region, 0);
        for (int member = 1; member < present; member++)
            pthread_join(helpers[member].thread, NULL);
        assert_false(stress.leader.is_wrong);
    }
    team_destroy(team);
}

static void every_task_runs_once_while_threads_stop_at_random(void **state)
{
    static const int sizes[] = {1, 2, 2, 2, 3, 3, 8, THREADS};
    for (size_t i = 0; i < test_rounds() * LENGTH(sizes); i++)
        stress_team(sizes[i % LENGTH(sizes)], sizes[i % LENGTH(sizes)], i);
}

static void nothing_waits_for_a_thread_that_never_comes(void **state)
{
    stress_team(2, 1, 1);
    stress_team(8, 3, 2);
}

/* Each of two tasks waits for the other to begin, so they end only if two threads share them. */
static void meet(const void *args, Range items)
{
    for (int i = items.begin; i < items.end; i++)
        pthread_barrier_wait(*(pthread_barrier_t *const *)args);
}

typedef struct {
    Team *team;
    pthread_barrier_t *barrier;
    int met;
} Rendezvous;

static void meet_in_strand(const void *args, int index, int slot)
{
    const Rendezvous *rendezvous = args;
    team_for(rendezvous->team, 2, 1, meet, &rendezvous->barrier);
}

static void lead_rendezvous(void *context)
{
    Rendezvous *rendezvous = context;
    for (; rendezvous->met < 4; rendezvous->met++) {
        usleep(5000); /* the helper falls asleep */
        if (rendezvous->met % 2)
            team_each(rendezvous->team, 1, meet_in_strand, rendezvous);
        else
            meet_in_strand(rendezvous, 0, 0);
    }
}

static void a_sleeping_helper_wakes_for_a_loop_and_for_a_strands_loop(void **state)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    Rendezvous rendezvous = {team_create(2), &barrier};
    Region region = {{lead_rendezvous, &rendezvous}, .leading = 1};
    Helper helper = {rendezvous.team, &region, 1};
    assert_int_equal(pthread_create(&helper.thread, NULL, attend, &helper), 0);
    team_join(rendezvous.team, &region, 0);
    pthread_join(helper.thread, NULL);
    assert_int_equal(team_take_tally(rendezvous.team).tasks, 4); /* those of the leader's own two loops */
    team_destroy(rendezvous.team);
    pthread_barrier_destroy(&barrier);
}

int main(void)
{
    alarm(120 * (unsigned)test_rounds()); /* a lost wake-up is a hang */
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once_while_threads_stop_at_random),
                                       cmocka_unit_test(nothing_waits_for_a_thread_that_never_comes),
                                       cmocka_unit_test(a_sleeping_helper_wakes_for_a_loop_and_for_a_strands_loop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
