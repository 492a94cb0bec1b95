/* What ops take besides tensors. Every data pointer here is into the back end's memory. */
#pragma once

#include "base/token.h"
#include "kernels/choices.h"
#include "kernels/int8.h"
#include "kernels/numerics.h"

/* The tokens in flight: positions first … length - 1 of each window, one row each. Only sampling and a strip of
 * attention have first > 0, and then there is one window. Keys, values and VSA vectors have a row for every position,
 * from 0. */
typedef struct {
    const Token *tokens; /* windows × (length + 1) */
    int windows, first, length;
} Span;

/* How a parameter's gradient, a sum over tokens, accumulates across micro-batches. */
typedef struct {
    bool first;      /* start from 0, not from the output's value */
    bool last;       /* the sum ends with this micro-batch */
    int window_rows; /* a wide sum is rounded to real_t after each window, so micro-batch size changes no bit */
} Accumulation;

typedef struct {
    real_t alpha;
    int64_t zeros, flips; /* flips: trits that the last `quantize` changed */
} TritSummary;

/* A layer's matrix, [in, out]. A matmul multiplies each finished sum once, by α = alpha · scale. */
typedef struct {
    Tensor latent;        /* packed, except that an int8 matmul may get some of the columns */
    int8_t *trits;        /* laid out as `latent`; NULL for a dense matrix, whose alpha is 1 */
    TritSummary *summary; /* NULL for a dense matrix */
    void *prepared;       /* the back end's own form, from `prepare` */
    real_t scale;
    bool transposed; /* its layer multiplies by Wᵀ: see `int8_weight_gradient`; traces swap forward and backward */

    /* Only for a dense matrix in int8: its values for `int8_linear`, as one block, and for `int8_linear_backward`.
     * The names are the matrix's, so a transposed one has a scale for each of its layer's inputs in `by_output`. */
    Int8Columns by_output;
    Int8Rows by_input;
} Weights;

/* What is applied to a matmul's result, in this order. Each part is optional. The tensors have its shape. */
typedef struct {
    const real_t *bias; /* one for each column */
    bool relu;
    Tensor gate; /* the result becomes 0 where this is <= 0, which is ReLU's gradient */
    Tensor add;  /* may be the output itself */
} Epilogue;

/* A hint for `weight_gradient`: the operand in which ReLU has left many zeros. */
typedef enum { SPARSE_NEITHER, SPARSE_X, SPARSE_DY } Sparse;

typedef enum { TRANSPOSE_NEITHER, TRANSPOSE_LEFT, TRANSPOSE_RIGHT } Transpose;

/* Rotary positions. In each head, pair i is columns (2i, 2i + 1) if interleaved, else (i, i + pairs). */
typedef struct {
    Tensor cos, sin; /* [context, 2 × pairs]; sin is negated in a pair's first column */
    int heads;
    bool interleaved;
} Rotation;

/* One attention layer's tensors. Head h owns an equal share of each one's columns. But k and v may have fewer heads,
 * each of which serves a group of consecutive query heads. */
typedef struct {
    Span span;
    int heads;
    real_t scale;
    Tensor q, k, v, out; /* q and out are [T, D]; k and v are [windows × length, D / group] */
    Tensor weights;      /* [T, heads × at least length], a column for each key; 0 past the diagonal after `softmax` */
} Attention;

/* The gradients of an Attention's tensors. k and v have all D columns: what each query head sends, for `sum_heads`. */
typedef struct {
    AttentionGrad kind;
    Tensor out;      /* given */
    Tensor q, k, v;  /* computed */
    real_t *room;    /* working memory: windows × heads × score_gradient_count values */
    bool unfinished; /* a later strip adds to k and v */
} AttentionGradient;

enum { VSA_TRITS = 1024 };
#define VSA_GATE 0.6180339887498949 /* the similarity at which the gate fires */

/* Which positions count in the loss, and by how much. One whose target is negative never does. */
typedef struct {
    int first_scored;
    real_t weight; /* of one position in the mean; 0 asks for no gradient */
} LossScope;

/* All that varies from step to step. It lives in the back end's memory, so that a step is a fixed list of calls. */
typedef struct {
    int64_t step;
    real_t rate, correction1, correction2; /* corrections: 1 - βᵗ */
    real_t boost;                          /* scales the loss and gradient: positions / those that have a target */
    real_t loss, grad_norm, clip_scale;    /* `clip` sets these and the next two */
    int32_t diverged, bad_tensor;          /* the first tensor whose gradient is not finite, or -1 */
} StepState;

typedef struct {
    const real_t *square_sums; /* [tensors]: of each parameter tensor's gradient */
    int tensors;
    const real_t *loss_sum;
    real_t scored, limit; /* positions in loss_sum; the largest norm, or 0 */
} Clipping;

/* One parameter tensor under update. The four arrays are [count]. The gradient is overwritten with the direction. */
typedef struct {
    real_t *weights, *gradient, *m, *v;
    size_t count;
    real_t beta1, beta1_rest, beta2, beta2_rest, eps, weight_decay; /* rest: 1 - β */
    real_t *square_sums; /* LAMB only, else NULL: of the weights, then of the direction */
    real_t trust_clamp;
    const StepState *state;
} Update;

/* How to round a tensor to a narrow format. Each row is `parts` equal shares, of which the first `width` values are
 * rounded, and scaled together if the format is. kernels/formats.h has the arithmetic. */
typedef struct {
    RoundSite site;
    Format format; /* not FORMAT_NONE */
    int parts, width;
    const StepState *state; /* NULL outside a step; once it says diverged, nothing is rounded */
    bool stochastic;        /* only with a state */
    uint64_t key;           /* of the seed, the site and the tensor */
    int64_t first_row;      /* where the tensor's first row lies in the batch */
} Rounding;

/* Asks for stochastic rounding to int8. All zeros asks for the nearest value. */
typedef struct {
    const StepState *state;
    uint64_t key;      /* of the seed and the tensor */
    int64_t first_row; /* where the tensor's first row lies in the batch */
} Dither;

/* The rows of each window. */
HOST_DEVICE static inline int span_queries(Span span)
{
    return span.length - span.first;
}

HOST_DEVICE static inline int span_position(Span span, int row)
{
    return span.first + row % span_queries(span);
}

/* The working memory that the backward pass needs for one head of one window, in values: a padded row for each query.
 */
HOST_DEVICE static inline size_t score_gradient_count(int queries, int keys)
{
    return (size_t)queries * padded_stride((size_t)keys);
}

/* Returns one of the parts of that memory, as [queries, keys]. */
HOST_DEVICE static inline Tensor score_gradients_in(real_t *room, Span span, int part)
{
    Tensor t = {room + part * score_gradient_count(span_queries(span), span.length), span_queries(span), span.length,
                (ptrdiff_t)padded_stride((size_t)span.length)};
    return t;
}

/* A row's input token; its target comes next. */
HOST_DEVICE static inline const Token *span_token(Span span, int row)
{
    return span.tokens + (size_t)(row / span_queries(span)) * (size_t)(span.length + 1) + span_position(span, row);
}

HOST_DEVICE static inline bool is_scored(Span span, LossScope scope, int row)
{
    return span_position(span, row) >= scope.first_scored && span_token(span, row)[1] >= 0;
}

/* The part of an attention tensor that one head of one window owns. task = window × heads + head. */
HOST_DEVICE static inline Tensor head_part(const Attention *attention, Tensor t, int task)
{
    int rows = t.rows / attention->span.windows, cols = t.cols / attention->heads;
    return tensor_cols(tensor_rows(t, task / attention->heads * rows, rows), task % attention->heads * cols, cols);
}

/* The same for k or v, whose part the heads of a group share. */
HOST_DEVICE static inline Tensor kv_part(const Attention *attention, Tensor t, int task)
{
    int rows = t.rows / attention->span.windows, cols = attention->q.cols / attention->heads;
    int kv_head = task % attention->heads / (attention->q.cols / t.cols);
    return tensor_cols(tensor_rows(t, task / attention->heads * rows, rows), kv_head * cols, cols);
}
