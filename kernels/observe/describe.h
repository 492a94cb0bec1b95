/* Describes an op's arguments as Operands, for an observer. */
#pragma once

#include "kernels/observe/op_call.h"
#include "kernels/operands.h"

#define VALUES_REAL (sizeof(real_t) == sizeof(float) ? VALUES_F32 : VALUES_F64)

static inline Operand packed(const char *role, ValueType type, const void *data, size_t rows, size_t cols)
{
    return (Operand){role, type, data, rows, .parts = 1, .width = cols, .stride = cols};
}

static inline Operand flat(const char *role, const real_t *values, size_t count)
{
    return packed(role, VALUES_REAL, values, 1, count);
}

/* One value for each token. */
static inline Operand column(const char *role, const real_t *values, int rows)
{
    return packed(role, VALUES_REAL, values, rows, 1);
}

/* Each row is cut into `parts` equal parts, and the first `width` values of each count. */
static inline Operand in_parts(const char *role, Tensor t, int parts, int width)
{
    return (Operand){
        role, VALUES_REAL, t.data, t.rows, parts, width, .stride = t.stride, .part_stride = t.cols / parts};
}

static inline Operand matrix(const char *role, Tensor t)
{
    return in_parts(role, t, 1, t.cols);
}

static inline Operand int8_matrix(const char *role, Int8Tensor t)
{
    return (Operand){role, VALUES_INT8, t.data, t.rows, .parts = 1, .width = t.cols, .stride = t.stride};
}

static inline Operand tokens(Span span)
{
    return packed("tokens", VALUES_TOKEN, span.tokens, span.windows, span.length + 1);
}

/* What a matmul reads: the trits of a ternary matrix, or the values of a dense one. */
static inline Operand as_multiplied(const Weights *weights)
{
    Tensor latent = weights->latent;
    Operand trits = packed("trits", VALUES_TRIT, weights->trits, latent.rows, latent.cols);
    trits.stride = (size_t)latent.stride;
    return weights->trits ? trits : matrix("weights", latent);
}

static inline const char *direction(const Weights *weights, bool backward)
{
    return backward != weights->transposed ? "backward" : "forward";
}

/* The VSA vectors of the span's tokens, without those of earlier positions. */
static inline Operand vsa_rows(const char *role, Span span, const int8_t *vectors)
{
    return packed(role, VALUES_TRIT, vectors + (size_t)span.first * VSA_TRITS,
                  (size_t)span.windows * span_queries(span), VSA_TRITS);
}

static inline Operand attention_weights(const Attention *attention)
{
    return in_parts("weights", attention->weights, attention->heads, attention->span.length);
}

/* Scores are defined only up to the diagonal. */
static inline Operand attention_scores(const Attention *attention)
{
    Operand scores = in_parts("scores", attention->weights, attention->heads, attention->span.length);
    scores.queries = span_queries(attention->span);
    scores.first = attention->span.first;
    return scores;
}
