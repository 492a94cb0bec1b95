/* A study's result. Every report is a view of this. */
#pragma once

#include "study/plan/plan.h"

typedef struct {
    const Plan *plan; /* the caller keeps these two */
    const Evidence *evidence;
    Figures figures;
    Verdict verdict;
    cJSON *differences; /* {"KEY": [the control's, the candidate's], ...} */
    cJSON *notes;       /* arrays of sentences */
    cJSON *warnings;
    char *reason; /* the verdict's, in a sentence */
} Findings;

Findings findings_of(const Plan *plan, const Evidence *evidence);
void findings_destroy(Findings *findings);
