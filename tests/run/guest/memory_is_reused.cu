// One buffer is live at a time, while the host runs far ahead of the device. Streams and graphs give
// its memory to the next, but never while something can still use it.
// CPU-ONLY: it measures the memory of the process
// ENV: CLEAVE_THREADS=2
#include "../Inputs/host_checks.h"
#include "../Inputs/process.h"

constexpr int steps = 1500;
constexpr size_t first_size = 4 << 20;
static volatile bool is_released;

__global__ void mark(int *buffer, int value) { *buffer = value; }
__global__ void add(const int *buffer, int *sum) { atomicAdd(sum, *buffer); }

static void step_through(cudaStream_t stream, int *sum) {
    for (int step = 0; step < steps; step++) {
        int *buffer;
        const size_t size = first_size + step * 4096;
        OK(cudaMallocAsync(&buffer, size, stream));
        if (step % 4 == 0) OK(cudaMemsetAsync(buffer, 1, size, stream));
        if (step % 4 == 0) mark<<<1, 1, 0, stream>>>(buffer, step);
        if (step % 4 == 0) add<<<1, 1, 0, stream>>>(buffer, sum);
        OK(cudaFreeAsync(buffer, stream));
    }
}

static void *add_allocation(cudaGraph_t graph, cudaGraphNode_t *node,
                            const cudaGraphNode_t *after) {
    cudaMemAllocNodeParams wanted = {};
    wanted.poolProps.allocType = cudaMemAllocationTypePinned;
    wanted.poolProps.location.type = cudaMemLocationTypeDevice;
    wanted.bytesize = 100000;
    OK(cudaGraphAddMemAllocNode(node, graph, after, after != nullptr, &wanted));
    cudaMemAllocNodeParams told;
    OK(cudaGraphMemAllocNodeGetParams(*node, &told));
    REQUIRE(told.bytesize == wanted.bytesize);
    return wanted.dptr;
}

int main() {
    constexpr int expected = (steps - 4) * (steps / 4) / 2;
    cudaStream_t stream = new_stream();
    int *sum = mapped<int>();
    const long before = resident_mib();

    const auto hold = [](void *) {
        while (!is_released) usleep(1000);
    };
    OK(cudaLaunchHostFunc(stream, hold, nullptr));
    step_through(stream, sum);
    is_released = true;
    OK(cudaStreamSynchronize(stream));
    REQUIRE(*sum == expected && peak_mib() < before + 80);
    cudaMemPool_t pool;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolTrimTo(pool, 0));
    REQUIRE(resident_mib() < before + 16);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step_through(stream, sum);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    for (int launch = 0; launch < 2; launch++) OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(*sum == 3 * expected && peak_mib() < before + 80);

    // Only a node that comes after the free may have the memory.
    cudaGraphNode_t first, freed, beside, after;
    OK(cudaGraphCreate(&graph, 0));
    void *memory = add_allocation(graph, &first, nullptr);
    OK(cudaGraphAddMemFreeNode(&freed, graph, &first, 1, memory));
    REQUIRE(add_allocation(graph, &beside, &first) != memory);
    REQUIRE(add_allocation(graph, &after, &freed) == memory);
    REQUIRE(add_allocation(graph, &after, &freed) != memory);
    puts("ok");
}
