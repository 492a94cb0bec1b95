/* The choices that a config makes about ops. No real_t here, so code that is built once may include it. */
#pragma once

#include <stdbool.h>

typedef enum { PRECISION_F32, PRECISION_F64 } Precision;
typedef enum { BACKEND_CPU, BACKEND_OPENBLAS, BACKEND_CUDA } BackendKind;

/* Whether the host can reach the back end's memory only by upload and download. */
static inline bool backend_is_device(BackendKind backend)
{
    return backend == BACKEND_CUDA;
}

typedef enum { QUANTIZER_TWN, QUANTIZER_ABSMEAN, QUANTIZER_NONE } Quantizer;

/* With CACHED, a position sends gradient only to its own key and value, as if the earlier ones were constants. */
typedef enum { ATTENTION_GRAD_CACHED, ATTENTION_GRAD_FULL } AttentionGrad;

/* Raised whenever a change alters any bit that the cpu back end computes. Each state records it. */
enum { NUMERICS_VERSION = 1 };

#define NORM_EPSILON 1e-6 /* added to the mean square */
