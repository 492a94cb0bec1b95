/* The stand-in catches the mistakes that it is there for. Each is made in a child process. */
#include <csignal>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include "tests/support/unit.h"
}

static cudaStream_t stream;
static float *numbers; /* on the device */
static cublasHandle_t blas;

template <typename Kernel, typename... Arguments>
static cudaError_t launch(Kernel kernel, dim3 grid, unsigned threads, Arguments... arguments)
{
    cudaLaunchConfig_t config = {grid, dim3(threads), 0, stream};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

static float number(int index)
{
    float value = 0;
    cudaMemcpyAsync(&value, numbers + index, sizeof value, cudaMemcpyDeviceToHost, stream);
    assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
    return value;
}

static void assert_dies(const char *words, void (*mistake)())
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {};
        setrlimit(RLIMIT_CORE, &no_core);
        signal(SIGSEGV, SIG_DFL);
        dup2(ends[1], STDERR_FILENO);
        mistake();
        cudaStreamSynchronize(stream);
        _exit(0);
    }
    close(ends[1]);
    std::string said;
    for (char letter; read(ends[0], &letter, 1) == 1;)
        said += letter;
    close(ends[0]);
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status));
    assert_true(said.find(words) != std::string::npos);
}

__global__ static void store(float *to, float value)
{
    *to = value;
}

__global__ static void last_block_wins(float *out)
{
    *out = (float)blockIdx.x;
}

__global__ static void pass_along(float *out, float value, bool wait)
{
    __shared__ float passed;
    if (threadIdx.x == 0)
        passed = value;
    if (wait)
        __syncthreads();
    if (threadIdx.x == 63)
        *out = passed;
}

__global__ static void half_wait()
{
    if (threadIdx.x < 32)
        __syncthreads();
}

static void host_and_device_memory_are_apart(void **state)
{
    assert_dies("", [] { *(volatile float *)numbers = 1; });
    assert_dies("direction", [] { cudaMemcpyAsync(numbers, numbers + 1, 4, cudaMemcpyHostToDevice, stream); });
#if __has_builtin(__builtin_clear_padding)
    assert_dies("pointer to host memory", [] {
        float on_host;
        launch(store, 1, 1, &on_host, 1.f);
    });
#endif
}

static void work_waits_for_a_synchronization(void **state)
{
    float value = 0;
    launch(store, 1, 1, numbers, 7.f);
    cudaMemcpyAsync(&value, numbers, sizeof value, cudaMemcpyDeviceToHost, stream);
    assert_true(value == 0);
    cudaStreamSynchronize(stream);
    assert_true(value == 7);
}

static void shuffling_shows_races(void **state)
{
    int with_barrier = 0, without_barrier = 0, last_blocks = 0;
    setenv("STAND_IN_SHUFFLE", "1", 1);
    for (int round = 0; round < 20; round++) {
        launch(pass_along, 1, 64, numbers, (float)round, true);
        launch(pass_along, 1, 64, numbers + 1, -1.f, false);
        launch(last_block_wins, 4, 1, numbers + 2);
        with_barrier += number(0) == (float)round;
        without_barrier += number(1) == -1;
        last_blocks += number(2) == 3;
    }
    unsetenv("STAND_IN_SHUFFLE");
    assert_int_equal(with_barrier, 20);
    assert_in_range(without_barrier, 1, 19);
    assert_in_range(last_blocks, 1, 19);
}

static void launches_keep_to_the_rules(void **state)
{
    assert_dies("never reach", [] { launch(half_wait, 1, 64); });
    assert_int_equal(launch(half_wait, 1, 1025), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(half_wait, dim3(1, 65536), 32), cudaErrorInvalidConfiguration);
    assert_int_equal(launch(half_wait, 0, 32), cudaErrorInvalidConfiguration);
}

static void a_capture_freezes_arguments_and_runs_nothing(void **state)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    float value = 1;
    launch(store, 1, 1, numbers, 0.f);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    cudaLaunchConfig_t config = {1, 1, 0, stream};
    cudaLaunchKernelEx(&config, store, numbers, value);
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_true(number(0) == 0);

    value = 2;
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    assert_true(number(0) != value && number(0) == 1);
    cudaGraphDestroy(graph);
    cudaGraphExecDestroy(executable);
}

static void a_capture_forbids_waiting_and_allocating(void **state)
{
    for (bool allocating : {false, true}) {
        cudaGraph_t graph;
        void *memory;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
        assert_int_equal(allocating ? cudaMalloc(&memory, 1) : cudaStreamSynchronize(stream),
                         cudaErrorStreamCaptureUnsupported);
        assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    }
}

/* C (2 × 1) = A (2 × 2) B, with α and β on the host. */
static cublasStatus_t small_gemm(int lda, float *c)
{
    const float one = 1, zero = 0;
    return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 2, &one, numbers, lda, numbers + 4, 2, &zero, c, 2);
}

static void gemm_is_column_major_and_checks_its_arguments(void **state)
{
    const float operands[] = {1, 2, 3, 4, 10, 100};
    cudaMemcpyAsync(numbers, operands, sizeof operands, cudaMemcpyHostToDevice, stream);
    assert_int_equal(small_gemm(2, numbers + 6), CUBLAS_STATUS_SUCCESS);
    assert_true(number(6) == 310 && number(7) == 420);

    assert_int_equal(small_gemm(1, numbers + 6), CUBLAS_STATUS_INVALID_VALUE);
    assert_int_equal(cublasSetWorkspace(blas, numbers + 16, 256), CUBLAS_STATUS_INVALID_VALUE);
    assert_dies("overlaps", [] { small_gemm(2, numbers + 5); });
    assert_dies("one allocation", [] { small_gemm(2, numbers + 127); });
    assert_dies("pointer mode", [] {
        cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
        small_gemm(2, numbers + 6);
    });
    assert_dies("workspace", [] {
        cublasSetStream(blas, stream);
        small_gemm(2, numbers + 6);
    });
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(host_and_device_memory_are_apart),
        cmocka_unit_test(work_waits_for_a_synchronization),
        cmocka_unit_test(shuffling_shows_races),
        cmocka_unit_test(launches_keep_to_the_rules),
        cmocka_unit_test(a_capture_freezes_arguments_and_runs_nothing),
        cmocka_unit_test(a_capture_forbids_waiting_and_allocating),
        cmocka_unit_test(gemm_is_column_major_and_checks_its_arguments),
    };
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc((void **)&numbers, 128 * sizeof(float));
    cublasCreate(&blas);
    cublasSetStream(blas, stream);
    cublasSetWorkspace(blas, numbers + 64, 256);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    cublasDestroy(blas);
    cudaFree(numbers);
    cudaStreamDestroy(stream);
    return failures;
}
