/* Reduces a trace to one hash per op, and finds the first op at which two such lists differ. */
#pragma once

#include "trainer/trace/trace.h"

typedef struct {
    int64_t step;
    char name[TRACE_NAME_SIZE];
    Digest digest; /* of all the op's outputs */
} Fingerprint;

/* A growing list, which starts zeroed. */
typedef struct {
    Fingerprint *items; /* by rising step */
    size_t count;
} Fingerprints;

void fingerprints_add(Fingerprints *prints, int64_t step, const char *name, Digest digest);
void fingerprints_add_line(void *prints, const cJSON *line); /* a VisitEvent that adds a trace line's op */
void fingerprints_destroy(Fingerprints *prints);

/* Where two traces first differ. An op that only one has, such as a rounding, may change no value, so it counts only
 * once an op that both have differs too. */
typedef struct {
    bool found;         /* an op that both have differs; until then the other fields mean nothing */
    Fingerprint shared; /* the first such op */
    Fingerprint first;  /* the same op, or an earlier one that only one trace has */
    int only_in;        /* which trace that is, 0 or 1; -1 if both have `first` */
} OpDivergence;

/* Searches the steps that both lists have. `divergence` starts zeroed. To search a long run piece by piece, call this
 * again with the same `divergence` and later steps. */
void find_op_divergence(OpDivergence *divergence, const Fingerprints *a, const Fingerprints *b);
