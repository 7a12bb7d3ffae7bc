// Refusals that the runtime's reference states. Where it names no error, any will do.
// FLAGS: -rdc=true
// PROBES: calls that the reference forbids
#include "../Inputs/host_checks.h"

__global__ void plain() {}
__global__ void parent() { plain<<<1, 1>>>(); }
__global__ void print(bool is_wanted) {
    if (is_wanted) printf("printed\n");
}
__global__ void allocate(void **out) { free(*out = malloc(4)); }

static void limits_are_fixed_by_use() {
    plain<<<1, 1>>>();
    OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
    print<<<1, 1>>>(false);
    RETURNS(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20), cudaErrorInvalidValue);
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
    allocate<<<1, 1>>>(on_device<void *>());
    RETURNS(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20), cudaErrorInvalidValue);
}

static cudaGraph_t graph_of(void (*kernel)(), bool is_cooperative) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaKernelNodeParams launch{reinterpret_cast<void *>(kernel), 1, 1};
    cudaLaunchAttributeValue value;
    value.cooperative = is_cooperative;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &value));
    return graph;
}

static void updates_keep_the_kind_of_launch() {
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo why;
    OK(cudaGraphInstantiate(&executable, graph_of(plain, false)));
    OK(cudaGraphExecUpdate(executable, graph_of(plain, false), &why));
    RETURNS(cudaGraphExecUpdate(executable, graph_of(plain, true), &why),
            cudaErrorGraphExecUpdateFailure);
    RETURNS(cudaGraphExecUpdate(executable, graph_of(parent, false), &why),
            cudaErrorGraphExecUpdateFailure);
    FAILS(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(parent), 1, 1, nullptr));
}

static void a_child_graph_does_not_allocate() {
    cudaGraph_t outer = graph_of(plain, false), inner;
    cudaGraphNode_t child, node;
    OK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph_of(plain, false)));
    OK(cudaGraphChildGraphNodeGetGraph(child, &inner));
    cudaMemAllocNodeParams wanted = {};
    wanted.poolProps.allocType = cudaMemAllocationTypePinned;
    wanted.poolProps.location.type = cudaMemLocationTypeDevice;
    wanted.bytesize = 4;
    FAILS(cudaGraphAddMemAllocNode(&node, inner, nullptr, 0, &wanted));
    OK(cudaGraphAddMemAllocNode(&node, outer, nullptr, 0, &wanted));
}

int main() {
    limits_are_fixed_by_use();
    updates_keep_the_kind_of_launch();
    a_child_graph_does_not_allocate();
    wait_for_device();
    puts("ok");
}
