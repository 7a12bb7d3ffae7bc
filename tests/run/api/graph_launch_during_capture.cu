// An ordinary executable graph cannot be launched into a stream that is capturing.
// Source: microsoft/onnxruntime pull request 32081, measured on an H200 with driver 580.
// PROBES: what a capture forbids
#include <cstdio>

__global__ void nothing() {}

int main() {
    cudaStream_t stream;
    cudaGraph_t inner, outer;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    nothing<<<1, 1, 0, stream>>>();
    if (cudaStreamEndCapture(stream, &inner) || cudaGraphInstantiate(&executable, inner)) return 2;

    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaError_t launched = cudaGraphLaunch(executable, stream);
    cudaStreamEndCapture(stream, &outer);
    if (launched != cudaErrorStreamCaptureUnsupported) {
        printf("cudaGraphLaunch gave %s\n", cudaGetErrorName(launched));
        return 1;
    }
    puts("ok");
}
