/* Ternary matmuls by table lookup: y [tokens][out] = x [tokens][in] T [in][out], where each trit of T is -1, 0 or 1.
 *
 * Take a token's inputs three at a time. Such a triple (x₀, x₁, x₂) adds t₀x₀ + t₁x₁ + t₂x₂ to each output, and however
 * many outputs there are, that sum has only 3³ = 27 possible values. So compute them once, as a table. An output then
 * takes one lookup and one addition per triple, where a dense matmul takes three multiply-adds.
 *
 * The index into the table is the three trits, read as a number in balanced ternary. We call it their code:
 *
 *     code = 9t₀ + 3t₁ + t₂     -13         …   -1    0   1    2       3    4       5          …   13
 *     table entry               -x₀-x₁-x₂   …   -x₂   0   x₂   x₁-x₂   x₁   x₁+x₂   x₀-x₁-x₂   …   x₀+x₁+x₂
 *
 * For example, take x = (2, 3, 5) and two outputs. The first has the trits (1, 0, -1), so its code is 8, and entry 8 is
 * x₀ - x₂ = -3. The second has (-1, 1, 0), so its code is -6, and that entry is x₁ - x₀ = 1.
 *
 * Codes depend only on the weights, so `prepare` computes them once after each quantizing, and stores them in the order
 * in which the kernel reads them: the prepared form. Tables depend only on x, and are built during the matmul. The
 * backward pass, dx = dy Tᵀ, is the same kernel on a second prepared form, that of Tᵀ.
 *
 * An entry is computed as (t₀x₀ + t₁x₁) + t₂x₂, and the triples are added in order. That is how kernels/plain defines a
 * ternary sum, so for finite x the tables change no bit.
 *
 * The two kernels differ in where a table lives. Each file has a picture of its bytes.
 *
 *     ternary_in_register.c   in one register, with an output to a lane. Needs 16 lanes: f32 on AVX-512.
 *     ternary_in_cache.c      in the L1 cache, with a token to a lane. Used everywhere else. */
#pragma once

#include "kernels/cpu/simd/matmul.h"

/* A ternary matrix or its transpose. The trit from input i to output j is trits[i · in_step + j · out_step]. */
typedef struct {
    const int8_t *trits;
    int in, out;
    ptrdiff_t in_step, out_step;
} TritView;

/* Writes the codes of one triple for `count` outputs, from output `first` on. Trits outside the matrix count as 0. */
void triple_codes(TritView view, int triple, int first, int count, int8_t *codes);

typedef struct {
    int mr;                                   /* tokens in a tile; a task is whole tiles */
    size_t (*prepared_size)(int in, int out); /* in bytes */
    size_t (*scratch_size)(int width);        /* in bytes per thread, when no side of a matrix exceeds `width` */

    /* Writes the part of the prepared form that belongs to a range of the triples. */
    void (*prepare)(TritView view, Range triples, uint8_t *prepared);

    /* y [tokens][out] = epilogue(factor · x [tokens][in] T), on the calling thread. `factor` is α times the
     * layer's scale. */
    void (*multiply)(const uint8_t *prepared, Tensor x, Tensor y, real_t factor, Epilogue epilogue, void *scratch);
} TernaryKernel;

extern const TernaryKernel ternary_in_cache, ternary_in_register;
