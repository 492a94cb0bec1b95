/* Waiting for a child, and asking it to save or to stop. */
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/os/clock.h"
#include "study/run/child.h"
#include "trainer/run_folder/run_files.h"

static const double SAVE_SECONDS = 20; /* within the 30 that Slurm gives a study that is itself a job */

bool child_has_ended(Child *child)
{
    if (child->id && waitpid(child->id, &child->status, WNOHANG) != 0)
        child->id = 0;
    return !child->id;
}

/* A launcher may be a script, so its whole group is told, once it has one. */
static void send_signal(const Child *child, int number)
{
    if (child->id && !(child->is_launched && kill(-child->id, number) == 0))
        kill(child->id, number);
}

static bool is_training(const Child *child)
{
    return child->id && child->folder[0] && file_has_changed(child->folder, RUN_METRICS, &child->metrics_at_start);
}

/* SIGUSR1 would make a queued srun give up its place, and would kill an evaluation that srun has started. */
void child_ask_to_save(const Child *child)
{
    if (is_training(child))
        send_signal(child, SIGUSR1);
}

static void terminate(Child *child)
{
    if (!child->is_terminated)
        send_signal(child, SIGTERM);
    child->is_terminated = true;
}

/* The request is repeated, since a run writes nothing for a step that it has saved already. */
static bool is_still_saving(Child *child)
{
    double now = clock_seconds();
    if (!child->saving.began_at) {
        child->saving.began_at = now;
        child->saving.state_before = file_stamp(child->folder, RUN_STATE);
    }
    if (file_has_changed(child->folder, RUN_STATE, &child->saving.state_before) ||
        now - child->saving.began_at > SAVE_SECONDS)
        return false;
    if (now - child->saving.asked_at > 1) {
        child->saving.asked_at = now;
        child_ask_to_save(child);
    }
    return true;
}

/* srun answers SIGTERM by killing its task, but passes SIGUSR1 on. So a launched run saves first. */
bool child_wind_down(Child *child)
{
    if (child_has_ended(child))
        return true;
    if (!(child->is_launched && is_training(child) && is_still_saving(child)))
        terminate(child);
    return false;
}

void child_pause(double seconds_so_far)
{
    nanosleep(&(struct timespec){.tv_nsec = lround(1e9 * fmin(0.1, 0.001 + seconds_so_far / 30))}, NULL);
}

void child_wait(Child *child, const atomic_int *stop)
{
    for (double began = clock_seconds(); !child_has_ended(child); child_pause(clock_seconds() - began))
        if (*stop)
            terminate(child);
}
