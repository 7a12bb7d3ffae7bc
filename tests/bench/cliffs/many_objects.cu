// Calls whose cost must not grow with the objects that exist: the time for ten times as many calls,
// among ten times as many objects.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void nothing() {}

template <class Call> double seconds_for(size_t count, Call call) {
    const auto start = std::chrono::steady_clock::now();
    for (size_t index = 0; index < count; index++) call(index);
    cudaDeviceSynchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static double in_graph(int which, size_t count) {
    cudaGraph_t graph, clone;
    cudaGraphExec_t executable;
    cudaKernelNodeParams launch{reinterpret_cast<void *>(nothing), 1, 1};
    std::vector<cudaGraphNode_t> nodes(count);
    cudaGraphCreate(&graph, 0);
    for (size_t i = 0; i < count; i++)
        cudaGraphAddKernelNode(&nodes[i], graph, i ? &nodes[i - 1] : nullptr, i > 0, &launch);
    cudaGraphClone(&clone, graph), cudaGraphInstantiate(&executable, graph);
    return seconds_for(count, [&](size_t index) {
        cudaGraphNode_t node = nodes[index];
        if (which == 0) cudaGraphNodeGetDependentNodes(node, nullptr, nullptr, &index);
        if (which == 1) cudaGraphNodeFindInClone(&node, node, clone);
        if (which == 2) cudaGraphDestroyNode(node);
        if (which == 3) cudaGraphExecKernelNodeSetParams(executable, node, &launch);
    });
}

static double among_streams(bool waits, size_t count) {
    std::vector<cudaStream_t> streams(count);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream), nothing<<<1, 1, 0, stream>>>();
    const double seconds = seconds_for(
        count, [&](size_t) { waits ? void(cudaDeviceSynchronize()) : nothing<<<1, 1>>>(); });
    for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
    return seconds;
}

static double prefetches(size_t count) {
    char *pages;
    cudaMallocManaged(&pages, count * 8192);
    const double seconds = seconds_for(count, [&](size_t index) {
        cudaMemPrefetchAsync(pages + index * 8192, 4096, {cudaMemLocationTypeDevice, 0}, 0);
    });
    cudaFree(pages);
    return seconds;
}

int main() {
    const char *names[] = {"cudaGraphNodeGetDependentNodes",
                           "cudaGraphNodeFindInClone",
                           "cudaGraphDestroyNode",
                           "cudaGraphExecKernelNodeSetParams",
                           "a launch in the legacy stream",
                           "cudaDeviceSynchronize",
                           "cudaMemPrefetchAsync"};
    for (int which = 0; which < 7; which++) {
        const auto best = [&](size_t count) {
            const auto once = [&] {
                return which < 4   ? in_graph(which, count)
                       : which < 6 ? among_streams(which == 5, count)
                                   : prefetches(count);
            };
            return std::min({once(), once(), once()});
        };
        const double few = best(3000), many = best(30000);
        printf("%s: %.2f ms for 3,000, and %.1f times that for 30,000\n", names[which], few * 1e3,
               many / few);
    }
    return cudaGetLastError() != cudaSuccess;
}
