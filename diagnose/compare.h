/* Compares two existing runs by their digests and by a study's figures. The first is the control, and the second is the
 * candidate. */
#pragma once

#include <stdio.h>

#include "base/reporter.h"
#include "study/judge/verdict.h"

/* It owns its pointers, except for the paths. */
typedef struct {
    const char *paths[2];
    Evidence evidence; /* the two runs, as a study of one seed */
    Figures figures;
    cJSON *differences; /* the config keys that differ */
    cJSON *warnings;    /* NULL, or an array of {"code", "message"}, the runs' own among them */

    /* The first divergence is after `last_equal_step`, and no later than `first_differing_step`. -1 means none. */
    int64_t last_equal_step, first_differing_step;
    Outcome bits; /* inconclusive if they agree as far as they can be compared, but end at different steps */
} Comparison;

bool read_compared_run(RunRecord *run, const char *path, Error *error); /* of a run's folder or a state file */
void warn_of_unlike_runs(const RunRecord *a, const RunRecord *b, Reporter *reporter); /* what does not compare */

EvalEvent eval_or_missing(const EvalEvent *eval); /* NULL gives losses of NaN */
EvalEvent final_eval(const RunRecord *run);       /* missing for a state with no log, and for a run that diverged */

/* Each path is a run's folder or a state file. Destroy the comparison after a failure too. */
bool comparison_read(Comparison *comparison, const char *first, const char *second, Error *error);
void comparison_destroy(Comparison *comparison);

/* Writes the runs' paths, and the steps at which their digests agree and differ. */
void comparison_write_bits(const Comparison *comparison, FILE *out);

/* Writes the tables of figures and of settings. */
void comparison_write_figures(const Comparison *comparison, FILE *out);

/* Returns all of the above and the warnings as one object, which the caller deletes. */
cJSON *comparison_json(const Comparison *comparison);
