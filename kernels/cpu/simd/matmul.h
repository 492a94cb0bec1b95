/* The kernels behind every matrix product. Those named `shared`, and `prepare`, are called by each thread of a parallel
 * region with the same arguments and its own scratch, and do its share. */
#pragma once

#include "kernels/cpu/simd/epilogue.h"

/* Which terms of an attention product matter. The diagonal is where column = row + Product.first. */
typedef enum {
    CAUSAL_NO,
    CAUSAL_OUT,        /* out is left undefined past its diagonal */
    CAUSAL_LEFT,       /* left is 0 past its diagonal */
    CAUSAL_LEFT_TURNED /* the same, and left is transposed */
} Causal;

enum { CAUSAL_MARGIN = 6 }; /* a tile reads fewer zeros than this past the diagonal */

/* out = then(factor · sum), where each sum is one fused chain that starts from 0, or from out. */
typedef struct {
    Tensor left, right, out;
    Transpose transpose;
    bool accumulate;
    real_t factor;
    Epilogue epilogue;
    Causal causal;
    int first;
} Matmul;

size_t dense_scratch_size(int depth);
double dense_matmul_shared(const Matmul *matmul, void *scratch); /* returns the share, from 0 to 1 */
void dense_matmul_alone(const Matmul *matmul, void *scratch);

/* For TRANSPOSE_LEFT with no `then`, where left (SPARSE_X) or right (SPARSE_DY) is largely 0. */
size_t sparse_scratch_size(void);
void sparse_matmul_shared(const Matmul *matmul, Sparse which, void *scratch);

/* A ternary matrix as a product reads it: the trit from input i to output j is at i · in_step + j · out_step. */
typedef struct {
    const int8_t *trits;
    int in, out;
    ptrdiff_t in_step, out_step;
} TritView;

/* 9t₀ + 3t₁ + t₂ of one triple of inputs, for `count` outputs from `first`. Trits outside the matrix are 0. */
void triple_codes(TritView view, int triple, int first, int count, int8_t *codes);

/* y = then(factor · x T), from the matrix's prepared form. */
typedef struct {
    int rows_at_once;
    size_t (*prepared_size)(int in, int out);
    size_t (*scratch_size)(int width);
    void (*prepare)(TritView view, uint8_t *prepared);
    void (*apply)(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch);
} TernaryKernel;

extern const TernaryKernel ternary_in_cache, ternary_in_register;

/* Into scratch, in whole vectors or squares, with zeros outside `from`. Transposed, to[c · stride + r] = from[r][c]. */
void copy_into(Tensor from, real_t *to, ptrdiff_t stride);
void transpose_into(Tensor from, real_t *to, ptrdiff_t stride);

/* Back again, as to = then(factor · from). */
void copy_from(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue);
void transpose_from(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue);
