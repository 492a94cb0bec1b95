/* cuBLAS is set up so that each product gives the same bits every time, in a graph or outside one. It is column-major,
 * so it sees each of our matrices transposed, and computes outᵀ = rightᵀ leftᵀ. */
#include "kernels/cuda/blas.h"

enum { WORKSPACE_BYTES = 32 << 20 }; /* what NVIDIA recommends for sm_90; older GPUs need less */

bool blas_open(const Ops *ops, Error *error)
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
    }
    return device_check(ops, error);
}

void blas_close(Device *device)
{
    if (device->blas)
        cublasDestroy(device->blas);
    if (device->workspace)
        cudaFree(device->workspace);
}

static bool set_modes(Device *device, cublasPointerMode_t pointers, cublasMath_t math)
{
    return note_blas(device, "cublasSetPointerMode", cublasSetPointerMode(device->blas, pointers)) &&
           note_blas(device, "cublasSetMathMode", cublasSetMathMode(device->blas, math));
}

static void add_call(Device *device, GpuCommand command, const void *arguments, size_t size)
{
    memcpy(command.arguments, arguments, size);
    queue_add(device, &command);
}

static void call_float_gemm(Device *device, const void *arguments)
{
    FloatMatmul p;
    memcpy(&p, arguments, sizeof p);
    bool left_transposed = p.transpose == TRANSPOSE_LEFT, right_transposed = p.transpose == TRANSPOSE_RIGHT;
    cublasMath_t tensor_math = BY_PRECISION(CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_DEFAULT_MATH);
    if (!set_modes(device, CUBLAS_POINTER_MODE_DEVICE, device->uses_tensor_cores ? tensor_math : CUBLAS_PEDANTIC_MATH))
        return;
    cublasStatus_t status = BY_PRECISION(cublasSgemm, cublasDgemm)(
        device->blas, right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, left_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
        p.out.cols, p.out.rows, left_transposed ? p.left.rows : p.left.cols, p.alpha, p.right.data, (int)p.right.stride,
        p.left.data, (int)p.left.stride, p.beta, p.out.data, (int)p.out.stride);
    note_blas(device, "a cuBLAS product", status);
}

Footprint float_matmul_footprint(const FloatMatmul *matmul)
{
    return (Footprint){{tensor_region(matmul->left), tensor_region(matmul->right),
                        whole_region(matmul->alpha, sizeof(real_t)), whole_region(matmul->beta, sizeof(real_t))},
                       {tensor_region(matmul->out)}};
}

void blas_multiply(Device *device, const FloatMatmul *matmul)
{
    add_call(device, (GpuCommand){call_float_gemm, .footprint = float_matmul_footprint(matmul)}, matmul,
             sizeof *matmul);
}

typedef struct {
    Int8Batch left, right;
    int32_t *sums;
} IntegerMatmul;

/* The pedantic mode would keep it off the tensor cores, and an integer sum is exact in any mode. cuBLAS of CUDA 13.0
 * may refuse a batch. It then gets the products one by one. */
static void call_integer_gemm(Device *device, const void *arguments)
{
    static const int32_t one = 1, zero = 0;
    IntegerMatmul p;
    memcpy(&p, arguments, sizeof p);
    int m = p.right.lines, n = p.left.lines, k = p.right.stride;
    long long right_step = (long long)m * k, left_step = (long long)n * p.left.stride, sums_step = (long long)m * n;
    if (!set_modes(device, CUBLAS_POINTER_MODE_HOST, CUBLAS_DEFAULT_MATH))
        return;
    cublasStatus_t status = CUBLAS_STATUS_NOT_SUPPORTED;
    if (p.left.count > 1)
        status =
            cublasGemmStridedBatchedEx(device->blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, p.right.data, CUDA_R_8I,
                                       k, right_step, p.left.data, CUDA_R_8I, p.left.stride, left_step, &zero, p.sums,
                                       CUDA_R_32I, m, sums_step, p.left.count, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
        status = CUBLAS_STATUS_SUCCESS;
        for (int i = 0; i < p.left.count && status == CUBLAS_STATUS_SUCCESS; i++)
            status = cublasGemmEx(device->blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, p.right.data + i * right_step,
                                  CUDA_R_8I, k, p.left.data + i * left_step, CUDA_R_8I, p.left.stride, &zero,
                                  p.sums + i * sums_step, CUDA_R_32I, m, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    }
    note_blas(device, "an integer product of cuBLAS", status);
}

void blas_multiply_int8(Device *device, Int8Batch left, Int8Batch right, int32_t *sums)
{
    IntegerMatmul matmul = {left, right};
    matmul.sums = sums;
    size_t bytes = (size_t)left.count * (size_t)left.lines * (size_t)right.lines * sizeof *sums;
    Footprint footprint = {{int8_batch_region(left), int8_batch_region(right)}, {whole_region(sums, bytes)}};
    add_call(device, (GpuCommand){call_integer_gemm, .footprint = footprint}, &matmul, sizeof matmul);
}
