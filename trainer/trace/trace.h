/* An observer that records what each op put out: its type, range and hash. Slices are joined, so a trace is that of the
 * whole batch. docs/instruments.md describes the lines. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"
#include "kernels/observe/op_call.h"

enum { TRACE_VERSION = 1, TRACE_NAME_SIZE = OP_NAME_SIZE + 40 };

typedef struct {
    const char *role; /* NULL where the op has no such output */
    ValueType type;
    size_t rows, cols;
    double min, max;       /* of the finite values */
    uint64_t significands; /* all of theirs as doubles, joined by `or` */
    int64_t non_finite;
    Hasher hasher;
    double *values; /* only of the op that the trace keeps */
    size_t value_count;
} TracedOutput;

typedef struct {
    OpCall call;                /* the first; its pointers are stale, but for the roles */
    char name[TRACE_NAME_SIZE]; /* the call's, and ".2", ".3" ... where a slice or an update repeats it */
    TracedOutput outputs[OP_OUTPUTS_MAX];
} TracedOp;

typedef struct {
    Observer observer;
    const char *keep; /* optional: the name of the op whose values to keep */
    int shards;       /* of a training step; above 1, sums over the batch are partial and named apart */
    TracedOp *ops;    /* in the order of their first calls */
    size_t count, room, next;
    void *buffer; /* for one operand on the host */
    size_t buffer_size;
} Trace;

Trace trace_create(void);
void trace_clear(Trace *trace); /* between steps */
void trace_destroy(Trace *trace);

const TracedOp *trace_find(const Trace *trace, const char *name); /* or NULL */

/* Shows `visit` each op's line, which lasts for that call. */
typedef void VisitLine(void *context, const cJSON *line);
void trace_each_line(const Trace *trace, int64_t step, VisitLine *visit, void *context);
