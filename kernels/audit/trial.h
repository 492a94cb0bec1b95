/* A trial is one call of one op on seeded operands. It reaches memory only by allocate, upload and download, so it
 * works with any back end.
 *
 * A case makes its operands, calls the op with TRIAL_CALL, and states what it expects of each output. Only the
 * reference trial's expectations are read, so others may skip that work. Every other byte must stay as it was: inputs,
 * padding, and a guard around each operand. All but the inputs start as signalling NaNs, so a stray read shows too. */
#pragma once

#include <setjmp.h>

#include "kernels/audit/exact.h"
#include "kernels/ops.h"

/* The sizes from which a case makes its operands. With first > 0 there is one window, and ops of the backward pass
 * start from 0. */
typedef struct {
    int windows, first, length, heads;
    int width, other; /* width: of a row or a head. other: a matrix's second side, or the vocabulary */
    size_t count;     /* of a flat array */
} Shape;

enum { GUARD_BYTES = 256 };

/* One operand's memory, with a guard at each end. */
typedef struct {
    char *device, *before, *after; /* before and after are the host's copies, around the call */
    size_t size;
    bool uploaded, opaque;
} Buffer;

typedef enum { EXPECT_NEAR, EXPECT_SAME, EXPECT_ANYTHING } ExpectationKind;

typedef struct {
    ExpectationKind kind;
    int buffer;
    size_t offset, count, size; /* count values of that size */
    Exact exact;
} Expectation;

typedef struct {
    const Ops *ops; /* its scratch is set, and its extent covers the shape's */
    Shape shape;
    uint64_t seed;
    int variant;       /* picks the op's options, modulo `variants` */
    bool is_reference; /* the plain table's trial, which the others are compared with */

    /* Filled in by the case. */
    int variants;      /* the combinations of its options */
    char options[160]; /* the choices made, for a failure's message */
    int terms;         /* in its longest sum */
    jmp_buf out_of_memory;
    uint64_t random;
    Buffer buffers[16];
    int buffer_count;
    Expectation *expectations;
    size_t expectation_count;
} Trial;

/* Returns an extent that covers every case at that shape. */
Extent shape_extent(Shape shape);

/* Runs a case on a trial whose first fields are set. Returns false if the back end runs out of memory. Destroy the
 * trial either way. */
bool trial_run(Trial *trial, void (*run_case)(Trial *));
void trial_destroy(Trial *trial);

/* Returns this variant's choice for one option, from 0 to count - 1. A case must make the same calls in every variant,
 * so that all combinations come up. */
int trial_choose(Trial *trial, const char *option, int count);

/* Back-end memory, aligned to 64 bytes. An opaque block is the back end's own, and only its guards are checked. */
void *trial_block(Trial *trial, size_t bytes);
void *trial_opaque_block(Trial *trial, size_t bytes);

/* The host's copy of some back-end memory. What a case writes there before TRIAL_CALL is what the op finds. */
void *trial_host(const Trial *trial, const void *device);

/* Uploads the operands that are new since the last call. */
void trial_upload(Trial *trial);

/* Uploads them, and calls an op with the arguments that follow its `name`. */
#define TRIAL_CALL(trial, entry, ...) (trial_upload(trial), (trial)->ops->entry((trial)->ops, "audit", __VA_ARGS__))

/* An output is within rounding error of `exact`; has the plain op's bits on every back end; or is undefined. */
void expect_near(Trial *trial, const real_t *device, Exact exact);
void expect_same(Trial *trial, const void *device, size_t count, size_t size);
void expect_anything(Trial *trial, const real_t *device, size_t count);

static inline void expect_at(Trial *trial, Tensor t, int row, int col, Exact exact)
{
    expect_near(trial, tensor_row(t, row) + col, exact);
}
