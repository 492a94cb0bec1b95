/* Traces, cut down to what tells one from another, and the first op at which two part. */
#pragma once

#include "trainer/trace/trace.h"

typedef struct {
    int64_t step;
    char name[TRACE_NAME_SIZE];
    Digest digest; /* of all the op's outputs */
} Fingerprint;

/* Starts zeroed. The caller frees `items`. */
typedef struct {
    Fingerprint *items; /* by rising step */
    size_t count;
} Fingerprints;

void fingerprints_add(Fingerprints *prints, int64_t step, const char *name, Digest digest);
void fingerprints_add_line(void *prints, const cJSON *line); /* a VisitLine */

typedef struct {
    bool found;         /* an op that both have differs; without that, nothing below is set */
    Fingerprint shared; /* the first such op */
    Fingerprint first;  /* that, or an earlier op that only one has, such as a rounding */
    int only_in;        /* then 0 or 1 for that one, and otherwise -1 */
} Fork;

Fork find_fork(const Fingerprints *a, const Fingerprints *b); /* within the steps that both have */

/* The same piece by piece: `fork` starts zeroed, and each call brings later steps. It means nothing until `found`. */
void extend_fork(Fork *fork, const Fingerprints *a, const Fingerprints *b);
