/* A study's figures for two runs that exist already: the first is the control, and the second the candidate. */
#pragma once

#include <stdio.h>

#include "study/judge/rules.h"

/* It owns its pointers, but for the paths. */
typedef struct {
    const char *paths[2];
    Evidence evidence; /* one trial */
    Figures figures;
    cJSON *differences, *warnings;

    /* The bits part after `last_equal_step` and by `first_differing_step`. Each is -1 where there is none. */
    int64_t last_equal_step, first_differing_step;
    Outcome bits; /* inconclusive if they agree as far as they can be compared, but end at different steps */
} Comparison;

/* A path is a run's folder or a state file. Destroy the comparison after a failure too. */
bool comparison_read(Comparison *comparison, const char *first, const char *second, Error *error);
void comparison_destroy(Comparison *comparison);

void comparison_write_bits(const Comparison *comparison, FILE *out); /* the runs' names, and where they differ */
void comparison_write_figures(const Comparison *comparison, FILE *out);
cJSON *comparison_json(const Comparison *comparison); /* the caller frees it */
