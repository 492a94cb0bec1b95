/* The matmul kernels, and the words that they share. Each computes
 *
 *     out [M][N] = epilogue(factor · left [M][K] right [K][N])
 *
 * and names its block sizes as BLIS does:
 *
 *     MR, NR   A tile is MR rows by NR columns of out. Its sums stay in registers while the kernel runs along K.
 *     KC       The length of a block along K, the depth, such that what the tiles share stays in the L1 cache.
 *     MC       How many rows of out are in progress at once, so that their sums stay in the L2 cache.
 *
 * A panel is a strip of an operand, one tile wide, that has been packed: copied into scratch in the order in which the
 * kernel reads it. A block goes on from the sums that the last one left, so block sizes never affect the result.
 *
 *     dense.c     real × real: layers that are not ternary, weight gradients, attention and Muon
 *     sparse.c    weight gradients in which ReLU has zeroed much of one operand
 *     ternary.h   real × ternary, by table lookup: a ternary layer, forward and backward
 *     matmul.c    the ops, which choose among these
 *
 * A `_part` function does a range of a matmul's tiles or tasks on the calling thread, and the `_count` beside it says
 * how many there are. The `_scratch_size` functions return bytes per thread. */
#pragma once

#include "kernels/cpu/simd/epilogue.h"

/* Which terms a matmul can skip. The diagonal is where column = row + Matmul.diagonal. */
typedef enum {
    SKIP_NOTHING,
    SKIP_SYMMETRIC,             /* out is symmetric, so its upper half is copied from the lower */
    SKIP_CAUSAL_OUT,            /* out is left undefined past its diagonal */
    SKIP_CAUSAL_LEFT,           /* left is 0 past its diagonal */
    SKIP_CAUSAL_LEFT_TRANSPOSED /* left as stored, [K][M], is 0 past its diagonal */
} Skip;

/* A tile reads up to CAUSAL_MARGIN - 1 values past the diagonal of left, so those zeros must really be stored. */
enum { CAUSAL_MARGIN = 6 };

/* One matmul's arguments. Each sum is one chain of FMAs, in order along K. */
typedef struct {
    Tensor left, right, out;
    Transpose transpose; /* which operand is stored transposed: left as [K][M], or right as [N][K] */
    bool accumulate;     /* the sums start from out's values, not from 0 */
    real_t factor;
    Epilogue epilogue;
    Skip skip;
    int diagonal;
} Matmul;

size_t dense_scratch_size(int depth);

int dense_tile_count(const Matmul *matmul);
void dense_matmul_part(const Matmul *matmul, Range tiles, void *scratch);

static inline void dense_matmul(const Matmul *matmul, void *scratch)
{
    dense_matmul_part(matmul, (Range){0, dense_tile_count(matmul)}, scratch);
}

size_t sparse_scratch_size(void);

/* Only for TRANSPOSE_LEFT with no epilogue. `which` says whether left (SPARSE_X) or right (SPARSE_DY) has the zeros. */
int sparse_task_count(const Matmul *matmul, Sparse which);
void sparse_matmul_part(const Matmul *matmul, Sparse which, Range tasks, void *scratch);

/* to = fromᵀ. They must not overlap. */
void copy_transposed(Tensor from, Tensor to);

/* Packs a tensor into scratch: to[r · stride + c] = from[r][c], or transposed, to[c · stride + r] = from[r][c]. They
 * write whole vectors, or whole squares of LANES × LANES, padded with zeros, and `to` must have room for those. */
void pack(Tensor from, real_t *to, ptrdiff_t stride);
void pack_transposed(Tensor from, real_t *to, ptrdiff_t stride);

/* The reverse of each: to = epilogue(factor · from). They write nothing outside `to`. */
void unpack(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue);
void unpack_transposed(const real_t *from, ptrdiff_t stride, Tensor to, real_t factor, const Epilogue *epilogue);
