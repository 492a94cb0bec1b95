/* Matmuls through cuBLAS, set up so that each gives the same bits every time, in a graph or outside one. */
#include "kernels/cuda/device.h"

enum { WORKSPACE_BYTES = 32 << 20 }; /* what NVIDIA recommends for sm_90; older GPUs need less */

bool blas_open(const Ops *ops, bool tf32, Error *error)
{
    Device *device = device_of(ops);
    device->workspace = ops->allocate(ops, WORKSPACE_BYTES + sizeof(Scalars));
    if (!device_check(ops, error))
        return false;
    if (!device->workspace)
        return refusal(error, "backend: the GPU has too little free memory even for cuBLAS; see what else uses it with "
                              "nvidia-smi, or use --backend cpu");
    device->scalars = (Scalars *)(device->workspace + WORKSPACE_BYTES);
    ops->upload(ops, device->scalars, &(Scalars){.zero = 0, .one = 1}, sizeof(Scalars));

    if (note_blas(device, "cublasCreate", cublasCreate(&device->blas))) {
        /* The stream goes first, since setting it drops the workspace. */
        note_blas(device, "cublasSetStream", cublasSetStream(device->blas, device->stream));
        note_blas(device, "cublasSetWorkspace", cublasSetWorkspace(device->blas, device->workspace, WORKSPACE_BYTES));
        note_blas(device, "cublasSetPointerMode", cublasSetPointerMode(device->blas, CUBLAS_POINTER_MODE_DEVICE));
        note_blas(device, "cublasSetMathMode",
                  cublasSetMathMode(device->blas, tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_PEDANTIC_MATH));
    }
    return device_check(ops, error);
}

void blas_close(const Ops *ops)
{
    Device *device = device_of(ops);
    if (device->blas)
        cublasDestroy(device->blas);
    if (device->workspace)
        cudaFree(device->workspace);
}

/* cuBLAS is column-major, so it sees each of our matrices transposed, and computes outᵀ = rightᵀ leftᵀ. */
void blas_multiply(const Ops *ops, const CublasMatmul *matmul)
{
    Device *device = device_of(ops);
    bool left_transposed = matmul->transpose == TRANSPOSE_LEFT, right_transposed = matmul->transpose == TRANSPOSE_RIGHT;
    if (device->failure)
        return;
    cublasStatus_t status = BY_PRECISION(cublasSgemm, cublasDgemm)(
        device->blas, right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, left_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
        matmul->out.cols, matmul->out.rows, left_transposed ? matmul->left.rows : matmul->left.cols, matmul->alpha,
        matmul->right.data, (int)matmul->right.stride, matmul->left.data, (int)matmul->left.stride, matmul->beta,
        matmul->out.data, (int)matmul->out.stride);
    note_blas(device, "a cuBLAS product", status);
}
