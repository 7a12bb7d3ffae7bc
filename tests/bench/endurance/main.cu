// Mixes threads, streams, graphs, pools, library calls and modules for a long time. The process must
// end with no more than it had in its first minute. usage: endurance LIBRARY MINUTES
#include "../../run/Inputs/host_checks.h"
#include "../../run/Inputs/process.h"
#include <algorithm>
#include <chrono>
#include <cublas_v2.h>
#include <dlfcn.h>
#include <thread>

constexpr int side = 64, cells = side * side;
// The allocator's and the arena's pages come and go by about this much.
constexpr long slack_mib = 8;

__global__ void fill(float *out, float value) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

static void enqueue(cudaStream_t stream, cublasHandle_t blas, unsigned round, float *result) {
    float *matrices;
    const float one = 1, zero = 0;
    const int threads = 32 << round % 4;
    OK(cudaMallocAsync(&matrices, 2 * cells * sizeof(float) + round * 4099 % (1 << 20), stream));
    fill<<<cells / threads, threads, 0, stream>>>(matrices, round % 100);
    REQUIRE(!cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, matrices, side,
                         matrices, side, &zero, matrices + cells, side));
    OK(cudaMemcpyAsync(result, matrices + cells, sizeof *result, cudaMemcpyDefault, stream));
    OK(cudaLaunchHostFunc(stream, [](void *value) { ++*static_cast<float *>(value); }, result));
    OK(cudaFreeAsync(matrices, stream));
}

static void multiply(unsigned round, bool in_graph) {
    cudaStream_t stream = new_stream();
    cublasHandle_t blas;
    cudaEvent_t done;
    float *result = mapped<float>();
    REQUIRE(!cublasCreate(&blas) && !cublasSetStream(blas, stream));
    OK(cudaEventCreate(&done));
    if (in_graph) OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int step = 0; step < 8; step++) enqueue(stream, blas, round, result);
    if (in_graph) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&executable, graph));
        for (int launch = 0; launch < 2; launch++) OK(cudaGraphLaunch(executable, stream));
        OK(cudaGraphExecDestroy(executable));
        OK(cudaGraphDestroy(graph));
    }
    OK(cudaEventRecord(done, stream));
    OK(cudaEventSynchronize(done));
    REQUIRE(*result == side * (round % 100) * (round % 100) + 1);
    REQUIRE(!cublasDestroy(blas));
    OK(cudaEventDestroy(done));
    OK(cudaFreeHost(result));
    OK(cudaStreamDestroy(stream));
}

static void load_and_unload(const char *file) {
    void *library = dlopen(file, RTLD_NOW);
    REQUIRE(library);
    int *value = reinterpret_cast<int *(*)(int)>(dlsym(library, "allocate"))(5);
    reinterpret_cast<void (*)(int *)>(dlsym(library, "launch"))(value);
    REQUIRE(read_back(value) == 5 * 3);
    OK(cudaFree(value));
    REQUIRE(!dlclose(library));
}

int main(int, char **arguments) {
    using namespace std::chrono;
    const auto start = steady_clock::now();
    long early[3] = {}, now[3] = {};
    unsigned round = 0;
    for (; steady_clock::now() - start < minutes(atoi(arguments[2])); round++) {
        std::thread threads[] = {std::thread(multiply, round, false),
                                 std::thread(multiply, round, true),
                                 std::thread(load_and_unload, arguments[1])};
        for (std::thread &thread : threads) thread.join();
        now[0] = resident_mib(), now[1] = thread_count(), now[2] = descriptor_count();
        if (steady_clock::now() - start < minutes(1))
            for (int kind = 0; kind < 3; kind++) early[kind] = std::max(early[kind], now[kind]);
    }
    printf("%u rounds: %ld MiB, %ld threads and %ld descriptors, after at most %ld, %ld and %ld in "
           "the first minute\n",
           round, now[0], now[1], now[2], early[0], early[1], early[2]);
    return now[0] > early[0] + slack_mib || now[1] > early[1] || now[2] > early[2];
}
