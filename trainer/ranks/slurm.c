#include "trainer/ranks/slurm.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/os/system.h"

static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* Under --pty only the first task gets the terminal, and so only that one runs what the user types. It leads the
 * terminal's session, and no other task leads one. In a container the task may be out of sight. */
static bool is_pty_shell(pid_t task)
{
    if (!getenv("SLURM_PTY_PORT") || task == getpid())
        return false;
    pid_t session = getsid(task);
    return session < 0 ? has_terminal() : session == task;
}

/* The task's parent has the title "slurmstepd: [JOB.batch]" or "slurmstepd: [JOB.STEP]", but may be hidden from us. The
 * script's name is only a hint: it is lost in an exec, and a step has it too after `srun "$0"`. */
static bool is_batch_script(pid_t task)
{
    pid_t parent = system_parent_of(task);
    if (system_command_line_has(parent, "slurmstepd") && system_command_line_has(parent, ": ["))
        return system_command_line_has(parent, ".batch]");
    return system_command_line_has(task, "/slurm_script");
}

bool slurm_launched_this(void)
{
    if (!getenv(SLURM_TASKS))
        return false;
    const char *text = getenv("SLURM_TASK_PID"); /* the process that Slurm started: this one, or an ancestor */
    pid_t task = text ? (pid_t)strtol(text, NULL, 10) : 0;
    return task <= 0 || (!is_pty_shell(task) && !is_batch_script(task));
}

/* MPICH's launcher, when run inside a step, leaves srun's PMI_JOBID in place, but adds MPI_LOCALNRANKS. */
bool slurm_set_pmi(void)
{
    return getenv(SLURM_TASKS) && getenv("PMI_JOBID") && !getenv("MPI_LOCALNRANKS");
}

/* srun ends the values of PMI_JOBID and PMIX_NAMESPACE with ".STEP". */
static bool names_another_step(const char *variable)
{
    const char *text = getenv(variable), *dot = text ? strrchr(text, '.') : NULL, *step = getenv("SLURM_STEP_ID");
    return dot && step && strcmp(dot + 1, step) != 0;
}

bool slurm_connects_tasks(void)
{
    return (getenv("PMIX_RANK") && !names_another_step("PMIX_NAMESPACE")) ||
           (getenv("PMI_SIZE") && !names_another_step("PMI_JOBID"));
}
