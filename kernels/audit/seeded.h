/* Seeded operands for a trial, and their exact values for its expectations. */
#pragma once

#include "kernels/audit/trial.h"

typedef enum {
    DRAW_NOTHING,  /* an output */
    DRAW_NONZERO,  /* either sign, over several octaves, with every bit of the significand in use */
    DRAW_ANY,      /* the same, with a few zeros of either sign */
    DRAW_SPARSE,   /* half zeros, as after ReLU */
    DRAW_POSITIVE, /* from 1/4 to 5/4 */
    DRAW_EXTREME,  /* large enough for exp to overflow and underflow */
    DRAW_DYING,    /* positive, and half of them about to become subnormal */
} Draw;

int draw_below(Trial *trial, int limit);
real_t draw_real(Trial *trial, Draw draw);

/* At any alignment. A tensor's rows may be padded; a packed one's are not. */
real_t *new_reals(Trial *trial, size_t count, Draw draw);
Tensor new_tensor(Trial *trial, int rows, int cols, Draw draw);
Tensor new_packed(Trial *trial, int rows, int cols, Draw draw);

int8_t *new_trits(Trial *trial, size_t count);
void *new_copy(Trial *trial, const void *host, size_t bytes);
Span new_span(Trial *trial, int vocab);
StepState *new_state(Trial *trial, bool diverged);

/* Chooses between a sum's first slice and a later one; `carried` is the draw for the sum so far. */
Accumulation choose_accumulation(Trial *trial, Draw *carried);

/* Chooses a tensor to add to `out`: none, another, or out itself, which is then filled. */
Tensor choose_addend(Trial *trial, Tensor out);

static inline int forward_rows(const Trial *trial)
{
    return trial->shape.windows * (trial->shape.length - trial->shape.first);
}

static inline int backward_rows(const Trial *trial)
{
    return trial->shape.windows * trial->shape.length;
}

/* Operands as they were before the op. */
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
