// Stream-ordered allocation and memory pools.
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"
#include <cstdint>

__global__ void store(int *to, int value) { *to = value; }
__global__ void accumulate(int *sum, const int *from) { *sum += *from; }

static uint64_t attribute(cudaMemPool_t pool, cudaMemPoolAttr which) {
    uint64_t value;
    OK(cudaMemPoolGetAttribute(pool, which, &value));
    return value;
}

// The documents give these rules for a graph that allocates, but not the errors.
static void graph_with_memory() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    int *memory;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&memory, 4, stream));
    OK(cudaFreeAsync(memory, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    cudaGraphNode_t from, to;
    size_t edges = 1;
    OK(cudaGraphGetEdges(graph, &from, &to, nullptr, &edges));
    cudaGraphExec_t executable, another;
    REQUIRE(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUpload) !=
            cudaSuccess);
    OK(cudaGraphInstantiate(&executable, graph));
    REQUIRE(cudaGraphInstantiate(&another, graph) != cudaSuccess);
    REQUIRE(cudaGraphRemoveDependencies(graph, &from, &to, nullptr, 1) != cudaSuccess);
    REQUIRE(cudaGraphDestroyNode(to) != cudaSuccess);
    cudaGetLastError();
    OK(cudaGraphExecDestroy(executable));
    cudaGraphInstantiateParams upload = {cudaGraphInstantiateFlagUpload, stream};
    OK(cudaGraphInstantiateWithParams(&another, graph, &upload));
}

int main() {
    cudaStream_t stream = new_stream();
    int *sum = mapped<int>(), *memory;

    // The host runs ahead by far more than the device's memory, so frees must be reused in order.
    size_t available, total;
    OK(cudaMemGetInfo(&available, &total));
    for (int round = 1; round <= 40; round++) {
        OK(cudaMallocAsync(&memory, available / 8, stream));
        store<<<1, 1, 0, stream>>>(memory, round);
        accumulate<<<1, 1, 0, stream>>>(sum, memory);
        OK(cudaFreeAsync(memory, stream));
    }
    wait_for_device();
    REQUIRE(*sum == 820);

    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool, current;
    uint64_t keep_all = UINT64_MAX;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    OK(cudaDeviceSetMemPool(0, pool));
    OK(cudaMallocAsync(&memory, 1 << 20, stream));
    REQUIRE(attribute(pool, cudaMemPoolAttrUsedMemCurrent) == 1 << 20);
    OK(cudaFreeAsync(memory, stream));
    wait_for_device();
    REQUIRE(attribute(pool, cudaMemPoolAttrUsedMemCurrent) == 0);
    REQUIRE(attribute(pool, cudaMemPoolAttrUsedMemHigh) == 1 << 20);
    REQUIRE(attribute(pool, cudaMemPoolAttrReservedMemCurrent) >= 1 << 20);
    OK(cudaMemPoolTrimTo(pool, 0));
    REQUIRE(attribute(pool, cudaMemPoolAttrReservedMemCurrent) == 0);

    OK(cudaMallocFromPoolAsync(&memory, 4, pool, stream));
    wait_for_device();
    OK(cudaFree(memory));
    OK(cudaMemPoolDestroy(pool));
    OK(cudaDeviceGetMemPool(&current, 0));
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    REQUIRE(current == pool);
    RETURNS(cudaMemPoolDestroy(pool), cudaErrorInvalidValue);
    graph_with_memory();
    puts("ok");
}
