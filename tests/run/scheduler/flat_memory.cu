// Memory follows the resident blocks and the work in flight, not the grid or the program's age.
// CPU-ONLY: measures the CPU device's memory
// ENV: CLEAVE_THREADS=2
#include "../Inputs/host_checks.h"
#include <sys/resource.h>

__global__ void empty() {}
__global__ void mark(int *marks) { ++*marks; }

static long peak_megabytes() {
    rusage now;
    getrusage(RUSAGE_SELF, &now);
    return now.ru_maxrss / 1024;
}

static void churn(int *marks, int rounds) {
    for (int i = 0; i < rounds; i++) mark<<<1, 1>>>(marks);
    wait_for_device();
    for (int i = 0; i < rounds; i++) {
        void *memory;
        OK(cudaMalloc(&memory, 1 + i % 5000));
        OK(cudaFree(memory));
    }
    for (int i = 0; i < rounds / 10; i++) {
        void *memory;
        cudaEvent_t event;
        cudaStream_t stream = new_stream();
        OK(cudaEventCreate(&event));
        OK(cudaMallocAsync(&memory, 100, stream));
        OK(cudaEventRecord(event, stream));
        OK(cudaFreeAsync(memory, stream));
        OK(cudaEventDestroy(event));
        OK(cudaStreamDestroy(stream));
    }
    wait_for_device();
}

static void launch_large_graph(int *marks, int rounds) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStream_t stream = new_stream();
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 1000; i++) mark<<<1, 1, 0, stream>>>(marks);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < rounds; i++) OK(cudaGraphLaunch(executable, stream));
    wait_for_device();
}

int main() {
    int *marks = on_device<int>();
    empty<<<10000, 1>>>();
    churn(marks, 10000);
    long before = peak_megabytes();
    empty<<<100000000, 1>>>();
    wait_for_device();
    REQUIRE(peak_megabytes() - before <= 2);
    churn(marks, 1000000);
    launch_large_graph(marks, 200);
    REQUIRE(peak_megabytes() - before <= 16);
    REQUIRE(read_back(marks) == 1210000);
    puts("ok");
}
