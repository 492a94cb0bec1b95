/* The state behind the CUDA table, shared by its host code (C) and its kernels' launchers (C++).
 * docs/cuda.md lists what this folder assumes of CUDA and cuBLAS. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "kernels/formulas.h"
#include "kernels/ops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* cuBLAS reads its α and β from device memory, so that a graph sees each step's own. */
typedef struct {
    real_t zero, one, factor;
} Scalars;

typedef struct Recording Recording; /* in graph.c */

typedef struct {
    cudaStream_t stream;
    cublasHandle_t blas;
    char *workspace;  /* cuBLAS's */
    Scalars *scalars; /* after the workspace, in its allocation */

    Recording *recordings; /* one for each list that `repeat` has seen */
    size_t recording_count;

    const char *failed_call, *failure; /* the first; after it nothing more is sent to the device */
    const char *remedy;                /* if the machine lacks something, rather than being at fault */
} Device;

static inline Device *device_of(const Ops *ops)
{
    return (Device *)ops->state;
}

/* Each notes a failure, and returns whether there has been none so far. */
bool note_cuda(Device *device, const char *call, cudaError_t status);
bool note_blas(Device *device, const char *call, cublasStatus_t status);
bool device_check(const Ops *ops, Error *error);

/* Makes this process's GPU the current one. The description lasts until the next call. */
const char *gpu_choose(bool tf32, Error *error);

bool blas_open(const Ops *ops, bool tf32, Error *error);
void blas_close(const Ops *ops);
void graphs_close(Device *device);

/* out = *alpha · left right + *beta · out. Where *beta is 0, out is not read. */
typedef struct {
    Tensor left, right, out;
    Transpose transpose;
    const real_t *alpha, *beta;
} CublasMatmul;

void blas_multiply(const Ops *ops, const CublasMatmul *matmul);

/* Each fills in one file's entries. */
void install_attention(Ops *ops);
void install_column_sums(Ops *ops);
void install_embedding(Ops *ops);
void install_graph(Ops *ops);
void install_loss(Ops *ops);
void install_memory(Ops *ops);
void install_norm(Ops *ops);
void install_matmuls(Ops *ops);
void install_quantizer(Ops *ops);
void install_rounding(Ops *ops);
void install_swiglu(Ops *ops);
void install_update(Ops *ops);
void install_vsa(Ops *ops);

#ifdef __cplusplus
}
#endif
