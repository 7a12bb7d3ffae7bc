// During a capture in global mode, even an event from before the capture may not be polled.
// A relaxed capture allows it. Source: pytorch/pytorch pull requests 104487 and 104555.
// PROBES: what a capture forbids
#include <cstdio>

static cudaError_t poll_during(cudaStreamCaptureMode mode) {
    cudaStream_t capturing, other;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaEventRecord(event, other);
    cudaDeviceSynchronize();
    cudaStreamBeginCapture(capturing, mode);
    cudaError_t polled = cudaEventQuery(event);
    cudaStreamEndCapture(capturing, &graph);
    cudaGetLastError();
    return polled;
}

int main() {
    cudaError_t relaxed = poll_during(cudaStreamCaptureModeRelaxed);
    cudaError_t global = poll_during(cudaStreamCaptureModeGlobal);
    if (relaxed != cudaSuccess || global != cudaErrorStreamCaptureUnsupported) {
        printf("relaxed: %s, global: %s\n", cudaGetErrorName(relaxed), cudaGetErrorName(global));
        return 1;
    }
    puts("ok");
}
