/* Seeded operands for a trial, and their exact values for its expectations. */
#pragma once

#include "kernels/audit/trial.h"

typedef enum {
    DRAW_NOTHING,  /* an output, which stays NaN */
    DRAW_NONZERO,  /* either sign, over several octaves, with every bit of the significand in use */
    DRAW_ANY,      /* the same, with a few zeros of either sign */
    DRAW_SPARSE,   /* half zeros, as after ReLU */
    DRAW_POSITIVE, /* from 1/4 to 5/4 */
    DRAW_EXTREME,  /* large enough for exp to overflow and underflow */
    DRAW_DYING,    /* positive, and half of them about to become subnormal */
} Draw;

int draw_below(Trial *trial, int limit); /* from 0 to limit - 1 */
real_t draw_real(Trial *trial, Draw draw);

/* New operands, at a random alignment. A tensor's rows may be padded; a packed one's are not. */
real_t *new_reals(Trial *trial, size_t count, Draw draw);
Tensor new_tensor(Trial *trial, int rows, int cols, Draw draw);
Tensor new_packed(Trial *trial, int rows, int cols, Draw draw);

static inline Tensor new_like(Trial *trial, Tensor t, Draw draw)
{
    return new_tensor(trial, t.rows, t.cols, draw);
}

int8_t *new_trits(Trial *trial, size_t count);
void *new_copy(Trial *trial, const void *host, size_t bytes);
Span new_span(Trial *trial, int vocab);
StepState *new_state(Trial *trial, bool diverged);

/* Chooses whether a micro-batch is the first and whether it is the last. *so_far is how to draw the sum that it adds
 * to. */
Accumulation choose_accumulation(Trial *trial, Draw *so_far);

/* Chooses a tensor to add to `out`: none, another, or out itself, which is then filled. */
Tensor choose_addend(Trial *trial, Tensor out);

/* The rows of the tokens in flight, and those of every position from 0. They differ only when shape.first > 0. */
static inline int forward_rows(const Trial *trial)
{
    return trial->shape.windows * (trial->shape.length - trial->shape.first);
}

static inline int backward_rows(const Trial *trial)
{
    return trial->shape.windows * trial->shape.length;
}

static inline void set_at(Trial *trial, Tensor t, int row, int col, real_t value)
{
    *(real_t *)trial_host(trial, tensor_row(t, row) + col) = value;
}

/* Each given_ function reads operands as they were before the op. */
static inline Exact given(const Trial *trial, const real_t *device)
{
    return exactly((long double)*(const real_t *)trial_host(trial, device));
}

static inline Exact given_at(const Trial *trial, Tensor t, int row, int col)
{
    return given(trial, tensor_row(t, row) + col);
}

/* Σ a[i · a_step] · b[i · b_step], or without b the sum of a. The trial notes its length. */
Exact given_dot(Trial *trial, const real_t *a, ptrdiff_t a_step, const real_t *b, ptrdiff_t b_step, int count);

/* The largest of some values, and the sum of exp(x - largest) over them. */
typedef struct {
    long double largest;
    Exact total;
} Softmax;

Softmax given_softmax(Trial *trial, const real_t *x, int count);

static inline Exact probability(Softmax softmax, Exact x)
{
    return over(exact_exp(exactly(x.value - softmax.largest)), softmax.total);
}
