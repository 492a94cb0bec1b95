/* The choices that a config makes about ops. No real_t here, so code that is built once may include it. */
#pragma once

#include <stdbool.h>

typedef enum { PRECISION_F32, PRECISION_F64, PRECISION_INT8, PRECISIONS } Precision;

/* Returns the precision of a run's weights, moments and activations. int8 is f32 with integer matmuls. */
static inline Precision real_precision(Precision precision)
{
    return precision == PRECISION_INT8 ? PRECISION_F32 : precision;
}

/* The most terms in one sum of an int8 matmul. Each is at most 255 · 127, since a kernel may add 128 to one operand, so
 * the sum fits in 32 bits. */
enum { INT8_DEPTH_MAX = 1 << 16 };

typedef enum { BACKEND_CPU, BACKEND_OPENBLAS, BACKEND_CUDA } BackendKind;

/* Whether the host can reach the back end's memory only by upload and download. */
static inline bool backend_is_device(BackendKind backend)
{
    return backend == BACKEND_CUDA;
}

#define GPU_VARIABLE "HSLM_GPU" /* the environment's choice among the visible GPUs */

/* Whether a run computes what the plain ops would, on any machine and with any size of micro-batch. */
static inline bool has_plain_bits(BackendKind backend, Precision precision)
{
    return backend == BACKEND_CPU || (backend == BACKEND_CUDA && precision == PRECISION_INT8);
}

typedef enum { QUANTIZER_TWN, QUANTIZER_ABSMEAN, QUANTIZER_NONE } Quantizer;

/* With CACHED, a position sends gradient only to its own key and value, as if the earlier ones were constants. */
typedef enum { ATTENTION_GRAD_CACHED, ATTENTION_GRAD_FULL } AttentionGrad;

/* Raised whenever a change alters any bit that the last release computed on cpu. Each state records it. */
enum { NUMERICS_VERSION = 1 };
