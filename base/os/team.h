/* A team of threads that work through tasks, and never wait for a thread that holds none.
 *
 * One thread, the leader, runs ordinary code. When it calls team_for, the loop's tasks are dealt out to the threads'
 * queues in consecutive ranges, so a row stays in one core's cache from loop to loop. A thread claims tasks from the
 * front of its own queue, and then from the back of the others'. The loop ends when its tasks are done, whoever did
 * them. So a thread that is slow, or that the system has parked, just does fewer.
 *
 *     leader   ── team_for ─[0 1 2 3][4 5][6][7]  [15]── team_for ─ …
 *     helper        ·······[8 9 10 11  ][12 13][14]····        ···          · spinning, and soon asleep
 *
 * Which thread runs a task varies from run to run, so no result may depend on it. Wherever a Team is taken, NULL is
 * allowed, and stands for the calling thread alone. */
#pragma once

#include <stdint.h>

typedef struct Team Team;

Team *team_create(int threads); /* it starts none: OpenMP supplies them */
void team_destroy(Team *team);

/* Something to do once. With no function, it is nothing. */
typedef struct {
    void (*run)(void *context);
    void *context;
} Work;

/* Runs `lead` on this thread, in one OpenMP region whose other threads help with its loops. Inside the team's region,
 * it only calls `lead`. A region's end does wait for every thread, so a caller that makes many short calls, such as
 * steps, should put them all in one. */
void team_run(Team *team, Work lead);

/* The same, while a helper does the errand. If none has begun it by the time `lead` returns, this thread does it.
 * There can be only one errand at a time. */
void team_run_with_errand(Team *team, Work lead, Work errand);

typedef struct {
    int begin, end; /* end is excluded */
} Range;

/* Does items part.begin … part.end - 1 of a loop. `args` holds the loop's arguments. */
typedef void Task(const void *args, Range part);

/* Does items 0 … count - 1, and returns when all are done. A task is `grain` items, and one call may get several
 * consecutive tasks. Outside team_run, this opens a region of its own. Inside a task, the caller does it all. */
void team_for(Team *team, int count, int grain, Task *task, const void *args);

/* Does one of several independent strands of work. No two that run at once have the same `slot`, which is below both
 * their number and the team's size. So it can pick working memory. */
typedef void Strand(const void *args, int index, int slot);

/* Does strands 0 … count - 1, each on one thread. A strand may call team_for, but not team_each. Threads that find no
 * strand left help with those loops. */
void team_each(Team *team, int count, Strand *strand, const void *args);

/* Returns the calling thread's number in its team. That is 0 for the leader, and outside a team. */
int team_member(void);

/* What the leader's own calls of team_for have come to. */
typedef struct {
    int64_t tasks, loops;
} TeamTally;

TeamTally team_take_tally(Team *team); /* since the last call */
