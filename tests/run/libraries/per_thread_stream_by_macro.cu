// FLAGS: -DCUDA_API_PER_THREAD_DEFAULT_STREAM
// With the macro, a plain launch goes to the thread's own stream, so capturing that stream records it.
#include <cstdio>
__global__ void bump(int *p) { *p += 1; }

int main() {
    int *p;
    cudaGraph_t graph;
    size_t nodes = 0;
    cudaMallocManaged(&p, sizeof(int));
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    bump<<<1, 1>>>(p);
    if (cudaStreamEndCapture(cudaStreamPerThread, &graph) ||
        cudaGraphGetNodes(graph, nullptr, &nodes) || nodes != 1)
        return puts("the launch went to the legacy stream"), 1;
    puts("ok");
}
