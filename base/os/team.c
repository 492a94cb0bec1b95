/* A thread reads a TaskSet only after it has claimed one of its tasks, and the set cannot end before that task is
 * counted as done. So a set can live on its caller's stack, and a thread that comes late finds only empty queues. */
#include "base/os/team.h"

#include <assert.h>
#include <limits.h>
#include <omp.h>

#include "base/memory.h"
#include "base/os/event_count.h"
#include "base/os/team_region.h"

/* One call of team_for or team_each. */
typedef struct {
    Task *task;
    const void *args;
    int count, grain;
    EventCount *finished;  /* what its caller waits on */
    atomic_int unfinished; /* tasks */
} TaskSet;

/* The tasks of one set that no thread has claimed. */
typedef struct {
    _Alignas(64) _Atomic uint64_t range; /* begin and end in one word, so that one exchange claims from either side */
    atomic_int claim_divisor;            /* a claim takes this fraction of what is left, rounded up */
    TaskSet *set;
} TaskQueue;

typedef struct {
    TaskQueue queue;
    EventCount finished; /* of the loop that this thread called */
} TeamMember;

struct Team {
    EventCount changes; /* tasks were queued, or something ended that a helper may be waiting for */
    TaskQueue strands;  /* of team_each */
    TaskQueue errand;
    TeamTally tally;
    int size;
    TeamMember members[];
};

typedef enum { IN_REGION, IN_STRAND, IN_TASK } Depth;

/* Where a thread is. */
typedef struct {
    const Team *team; /* NULL outside a region */
    int member;
    Depth depth;
} Place;

static _Thread_local Place own;

Team *team_create(int threads)
{
    Team *team = allocate_aligned(_Alignof(Team), sizeof(Team) + (size_t)threads * sizeof(TeamMember));
    team->size = threads;
    return team;
}

void team_destroy(Team *team)
{
    free(team);
}

int team_member(void)
{
    return own.member;
}

TeamTally team_take_tally(Team *team)
{
    if (!team)
        return (TeamTally){0};
    TeamTally tally = team->tally;
    team->tally = (TeamTally){0};
    return tally;
}

static uint64_t pack_range(Range range)
{
    return (uint64_t)range.begin << 32 | (uint32_t)range.end;
}

static Range unpack_range(uint64_t word)
{
    return (Range){(int)(word >> 32), (int)(uint32_t)word};
}

static bool is_empty(Range range)
{
    return range.begin == range.end;
}

static int parts_of(int count, int size)
{
    return count / size + (count % size != 0);
}

/* The queue's last set must have ended. */
static void enqueue(TaskQueue *queue, TaskSet *set, Range tasks, int claim_divisor)
{
    queue->set = set;
    atomic_store_explicit(&queue->claim_divisor, claim_divisor, memory_order_relaxed);
    atomic_store_explicit(&queue->range, pack_range(tasks), memory_order_release);
}

typedef enum { FROM_FRONT, FROM_BACK } Side;

/* Returns the tasks that the caller now holds, which are none if the queue is empty. Claims start large, so that a
 * kernel can reuse what it has packed, and shrink to one task, so that the threads end together. */
static Range claim(TaskQueue *queue, Side side)
{
    uint64_t word = atomic_load(&queue->range);
    for (;;) {
        Range left = unpack_range(word);
        if (is_empty(left))
            return left;
        int count = parts_of(left.end - left.begin, atomic_load(&queue->claim_divisor));
        int cut = side == FROM_FRONT ? left.begin + count : left.end - count;
        Range front = {left.begin, cut}, back = {cut, left.end};
        if (atomic_compare_exchange_weak(&queue->range, &word, pack_range(side == FROM_FRONT ? back : front)))
            return side == FROM_FRONT ? front : back;
    }
}

static void run_items(Task *task, const void *args, Range items)
{
    Depth before = own.depth;
    own.depth = IN_TASK;
    task(args, items);
    own.depth = before;
}

/* Runs tasks of a queue until it is empty. It counts them as done only then, which keeps their set alive. */
static void drain(TaskQueue *queue, Side side)
{
    Range tasks = claim(queue, side);
    if (is_empty(tasks))
        return;
    TaskSet *set = queue->set;
    int done = 0;
    for (; !is_empty(tasks); tasks = claim(queue, side)) {
        int64_t end = (int64_t)tasks.end * set->grain;
        run_items(set->task, set->args, (Range){tasks.begin * set->grain, end < set->count ? (int)end : set->count});
        done += tasks.end - tasks.begin;
    }
    EventCount *finished = set->finished;
    if (atomic_fetch_sub(&set->unfinished, done) == done)
        events_raise(finished);
}

static void drain_every_queue(Team *team)
{
    drain(&team->members[own.member].queue, FROM_FRONT);
    for (int i = 1; i < team->size; i++)
        drain(&team->members[(own.member + i) % team->size].queue, FROM_BACK);
}

/* Takes whatever work appears, until *unfinished is 0. */
static void help(Team *team, atomic_int *unfinished, WaitManner manner)
{
    for (;;) {
        unsigned seen = events_seen(&team->changes);
        if (atomic_load(unfinished) == 0)
            return;
        drain(&team->errand, FROM_FRONT);
        drain(&team->strands, FROM_FRONT);
        drain_every_queue(team);
        events_wait(&team->changes, seen, manner);
    }
}

/* Waits for the tasks that other threads hold. It takes no other work, since its caller may be using its scratch. */
static void await(TaskSet *set)
{
    for (;;) {
        unsigned seen = events_seen(set->finished);
        if (atomic_load(&set->unfinished) == 0)
            return;
        events_wait(set->finished, seen, WAIT_KEEPING_CORE);
    }
}

static void do_work(Work work)
{
    if (work.run)
        work.run(work.context);
}

void team_join(Team *team, Region *region, int member)
{
    Place before = own;
    own = (Place){team, member, IN_REGION};
    if (member == 0) {
        do_work(region->lead);
        atomic_store(&region->leading, 0);
        events_raise(&team->changes);
    } else {
        help(team, &region->leading, WAIT_YIELDING_CORE);
    }
    own = before;
}

void team_run(Team *team, Work lead)
{
    if (!team || own.team == team) {
        do_work(lead);
        return;
    }
    Region region = {lead, .leading = 1};
#pragma omp parallel num_threads(team->size)
    team_join(team, &region, omp_get_thread_num());
}

typedef struct {
    Team *team;
    Work lead, errand;
} ErrandCall;

static void do_errand(const void *args, Range only)
{
    do_work(*(const Work *)args);
}

static void lead_with_errand(void *argument)
{
    const ErrandCall *call = argument;
    Team *team = call->team;
    assert(own.depth == IN_REGION);
    TaskSet errand = {do_errand, &call->errand, 1, 1, &team->members[own.member].finished, 1};
    enqueue(&team->errand, &errand, (Range){0, 1}, 1);
    events_raise(&team->changes);
    do_work(call->lead);
    drain(&team->errand, FROM_FRONT);
    await(&errand);
}

void team_run_with_errand(Team *team, Work lead, Work errand)
{
    if (team) {
        team_run(team, (Work){lead_with_errand, &(ErrandCall){team, lead, errand}});
        return;
    }
    do_work(lead);
    do_work(errand);
}

/* The leader's loop, dealt out to all. */
static void deal(Team *team, TaskSet *set, int tasks)
{
    for (int64_t member = 0; member < team->size; member++) {
        Range share = {(int)((tasks * member + team->size - 1) / team->size),
                       (int)((tasks * (member + 1) + team->size - 1) / team->size)};
        if (!is_empty(share))
            enqueue(&team->members[member].queue, set, share, 2);
    }
    events_raise(&team->changes);
    drain_every_queue(team);
    await(set);
}

/* A strand's loop. The other queues may hold other strands' loops, so it all goes in this thread's own. */
static void offer(Team *team, TaskSet *set, int tasks)
{
    TaskQueue *queue = &team->members[own.member].queue;
    enqueue(queue, set, (Range){0, tasks}, 2 * team->size);
    events_raise(&team->changes);
    drain(queue, FROM_FRONT);
    await(set);
}

/* While strands are left, every thread that can work has one. */
static bool could_get_help(Team *team)
{
    return team->size > 1 && own.depth != IN_TASK && is_empty(unpack_range(atomic_load(&team->strands.range)));
}

/* The arguments of team_for or team_each. A call from outside a region opens one, and is made again inside. */
typedef struct {
    Team *team;
    int count, grain;
    Task *task;
    Strand *strand;
    const void *args;
} Call;

static void repeat_call(void *argument)
{
    const Call *call = argument;
    if (call->task)
        team_for(call->team, call->count, call->grain, call->task, call->args);
    else
        team_each(call->team, call->count, call->strand, call->args);
}

void team_for(Team *team, int count, int grain, Task *task, const void *args)
{
    if (count <= 0)
        return;
    if (team && own.team != team) {
        team_run(team, (Work){repeat_call, &(Call){team, count, grain, task, .args = args}});
        return;
    }
    int tasks = parts_of(count, grain);
    if (team && own.depth == IN_REGION)
        team->tally = (TeamTally){team->tally.tasks + tasks, team->tally.loops + 1};
    if (!team || tasks == 1 || !could_get_help(team)) {
        run_items(task, args, (Range){0, count});
        return;
    }
    TaskSet set = {task, args, count, grain, &team->members[own.member].finished, tasks};
    if (own.depth == IN_STRAND)
        offer(team, &set, tasks);
    else
        deal(team, &set, tasks);
}

static void run_strands(const void *argument, Range strands)
{
    const Call *call = argument;
    own.depth = IN_STRAND;
    for (int index = strands.begin; index < strands.end; index++)
        call->strand(call->args, index, call->count < call->team->size ? index : own.member);
}

void team_each(Team *team, int count, Strand *strand, const void *args)
{
    Call call = {team, count, .strand = strand, .args = args};
    if (!team) {
        for (int index = 0; index < count; index++)
            strand(args, index, 0);
    } else if (own.team != team) {
        team_run(team, (Work){repeat_call, &call});
    } else {
        assert(own.depth == IN_REGION);
        TaskSet strands = {run_strands, &call, count, 1, &team->changes, count};
        enqueue(&team->strands, &strands, (Range){0, count}, INT_MAX);
        events_raise(&team->changes);
        help(team, &strands.unfinished, WAIT_KEEPING_CORE);
    }
}
