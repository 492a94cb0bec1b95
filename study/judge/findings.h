/* A study's result. Every report is a view of this. */
#pragma once

#include "study/judge/verdict.h"
#include "study/plan/plan.h"

typedef struct {
    const Plan *plan; /* this and the evidence are borrowed */
    const Evidence *evidence;
    Figures figures;
    Verdict verdict;
    cJSON *differences;      /* {"KEY": [the control's, the candidate's], ...} */
    cJSON *notes, *warnings; /* arrays of sentences */
    char *reason;            /* for the verdict, in one sentence */
} Findings;

Findings findings_of(const Plan *plan, const Evidence *evidence);
void findings_destroy(Findings *findings);
