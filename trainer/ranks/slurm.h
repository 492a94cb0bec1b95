/* Tells whether Slurm's variables are about this process. They are inherited: all that is started from the shell of
 * `srun --pty` sees those of that shell's step, even a batch job, and a further srun overwrites only some of them. */
#pragma once

#include <stdbool.h>

#define SLURM_TASKS "SLURM_STEP_NUM_TASKS"

/* Returns whether srun started this program, or a script that runs it, once for each of SLURM_TASKS. */
bool slurm_launched_this(void);

/* Returns whether PMI_SIZE comes from some srun, and not from another launcher. */
bool slurm_set_pmi(void);

/* Returns whether this step has PMIx or PMI, through which its tasks find each other. */
bool slurm_connects_tasks(void);
