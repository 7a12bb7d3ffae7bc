// Graphs that are captured from streams, and the rules of a capture.
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"

__global__ void add(int *to, const int *from, int amount) { *to = *from + amount; }

int main() {
    cudaStream_t origin = new_stream(cudaStreamDefault), side = new_stream();
    cudaEvent_t fork, join;
    OK(cudaEventCreate(&fork));
    OK(cudaEventCreate(&join));
    int *host = mapped<int>(3), *scratch;
    cudaGraph_t graph;

    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 8, origin));
    OK(cudaMemcpyAsync(scratch, host, 4, cudaMemcpyHostToDevice, origin));
    OK(cudaEventRecord(fork, origin));
    OK(cudaStreamWaitEvent(side, fork));
    add<<<1, 1, 0, side>>>(scratch + 1, scratch, 10);
    add<<<1, 1, 0, origin>>>(host + 1, scratch, 1);
    OK(cudaEventRecord(join, side));
    OK(cudaStreamWaitEvent(origin, join));
    cudaStreamCaptureStatus status;
    size_t count;
    OK(cudaStreamGetCaptureInfo(origin, &status, nullptr, nullptr, nullptr, nullptr, &count));
    REQUIRE(status == cudaStreamCaptureStatusActive && count == 2);
    OK(cudaMemcpyAsync(host + 2, scratch + 1, 4, cudaMemcpyDeviceToHost, origin));
    OK(cudaFreeAsync(scratch, origin));
    OK(cudaLaunchHostFunc(
        origin, [](void *v) { *(int *)v = ((int *)v)[1] + ((int *)v)[2]; }, host));
    OK(cudaStreamEndCapture(origin, &graph));
    wait_for_device();
    OK(cudaGraphGetNodes(graph, nullptr, &count));
    REQUIRE(count == 7 && host[1] == 0);

    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    for (int round = 0; round < 3; round++) OK(cudaGraphLaunch(executable, side));
    wait_for_device();
    REQUIRE(host[0] == 77);

    // Each of these spoils the capture.
    auto spoils = [&](auto mistake, cudaError_t error) {
        OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
        RETURNS(mistake(), error);
        OK(cudaStreamIsCapturing(origin, &status));
        REQUIRE(status == cudaStreamCaptureStatusInvalidated);
        RETURNS(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureInvalidated);
        REQUIRE(graph == nullptr);
    };
    spoils([&] { return cudaStreamSynchronize(origin); }, cudaErrorStreamCaptureUnsupported);
    spoils([&] { return cudaMalloc(&scratch, 4); }, cudaErrorStreamCaptureUnsupported);
    spoils([&] { return cudaMemsetAsync(host, 0, 4, cudaStreamLegacy); },
           cudaErrorStreamCaptureImplicit);

    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
    OK(cudaMalloc(&scratch, 4));
    OK(cudaEventRecord(fork, origin));
    OK(cudaStreamWaitEvent(side, fork));
    add<<<1, 1, 0, side>>>(scratch, scratch, 1);
    RETURNS(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureUnjoined);
    RETURNS(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureUnsupported);
    wait_for_device();
    puts("ok");
}
