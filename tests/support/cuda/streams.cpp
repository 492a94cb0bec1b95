/* Streams and graphs. Work runs as late as CUDA allows, when the host waits for it, so a missing wait shows. */
#include <set>
#include <utility>
#include <vector>

#include "tests/support/cuda/stand_in.hpp"

using namespace stand_in;

struct Graph {
    std::vector<std::function<void()>> work;
    bool invalidated = false;
};

struct ExecutableGraph {
    Graph graph;
};

struct Stream {
    Graph pending;
    Graph *capture = nullptr;
};

static std::set<Stream *> streams;
static cudaError_t lasting_error = cudaSuccess;

static Stream &checked(cudaStream_t stream)
{
    if (!streams.count(stream))
        fault("work was sent to the default stream, or to one that is gone");
    return *stream;
}

cudaError_t stand_in::enqueue(cudaStream_t stream, std::function<void()> work)
{
    Graph &graph = checked(stream).capture ? *stream->capture : stream->pending;
    if (graph.invalidated)
        return cudaErrorStreamCaptureInvalidated;
    graph.work.push_back(std::move(work));
    return lasting_error;
}

cudaError_t stand_in::synchronize_device()
{
    for (Stream *stream : streams)
        if (cudaError_t status = cudaStreamSynchronize(stream))
            return status;
    return lasting_error;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    streams.insert(*stream = new Stream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    if (checked(stream).capture)
        fault("a stream was destroyed during its capture");
    streams.erase(stream);
    delete stream;
    return lasting_error;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    static long long waits_left = setting("STAND_IN_FAIL_AT", 0);
    if (checked(stream).capture) {
        stream->capture->invalidated = true;
        return cudaErrorStreamCaptureUnsupported;
    }
    log_call("wait");
    if (--waits_left == 0)
        lasting_error = cudaErrorLaunchFailure;
    Graph due = std::exchange(stream->pending, {});
    if (lasting_error)
        return lasting_error;
    for (const auto &work : due.work)
        work();
    close_device_memory();
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode)
{
    if (checked(stream).capture)
        return cudaErrorIllegalState;
    log_call("begin_capture");
    stream->capture = new Graph;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    if (!checked(stream).capture)
        return cudaErrorIllegalState;
    log_call("end_capture", stream->capture->work.size());
    *graph = std::exchange(stream->capture, nullptr);
    if (!(*graph)->invalidated)
        return cudaSuccess;
    delete std::exchange(*graph, nullptr);
    return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags)
{
    if (!graph)
        return cudaErrorInvalidValue;
    if (auto status = (cudaError_t)setting("STAND_IN_GRAPH_ERROR", cudaSuccess))
        return status;
    *executable = new ExecutableGraph{*graph};
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    if (!executable)
        return cudaErrorInvalidValue;
    log_call("graph");
    for (const auto &work : executable->graph.work)
        if (cudaError_t status = enqueue(stream, work))
            return status;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    delete executable;
    return cudaSuccess;
}
