// Graphs that are built node by node.
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"

__global__ void affine(int *to, const int *from, int scale, int offset) {
    *to = *from * scale + offset;
}

struct Affine {
    int *to, *from, scale, offset;
    void *arguments[4] = {&to, &from, &scale, &offset};
    cudaKernelNodeParams parameters = {(void *)affine, dim3(1), dim3(1), 0, arguments, nullptr};
};

static cudaGraphNode_t add(cudaGraph_t graph, cudaGraphNode_t after, const Affine &kernel) {
    cudaGraphNode_t node;
    OK(cudaGraphAddKernelNode(&node, graph, &after, after != nullptr, &kernel.parameters));
    return node;
}

static void run(cudaGraphExec_t executable) {
    OK(cudaGraphLaunch(executable, 0));
    wait_for_device();
}

static void diamond() {
    int *device = on_device<int>(3), *host = mapped<int>(4);
    cudaGraph_t graph, clone;
    cudaGraphNode_t fill, sides[2], copy, total, found;
    OK(cudaGraphCreate(&graph, 0));
    // Added before what it depends on.
    cudaHostNodeParams sum = {[](void *data) {
                                  int *v = (int *)data;
                                  v[3] = v[0] + v[1] + v[2];
                              },
                              host};
    OK(cudaGraphAddHostNode(&total, graph, nullptr, 0, &sum));
    cudaMemsetParams five = {device, 0, 5, 4, 3, 1};
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &five));
    sides[0] = add(graph, fill, {device + 1, device, 10, 0});
    sides[1] = add(graph, fill, {device + 2, device, 100, 0});
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, sides, 2, host, device, 12, cudaMemcpyDeviceToHost));
    OK(cudaGraphAddDependencies(graph, &copy, &total, nullptr, 1));

    size_t count = 1;
    OK(cudaGraphGetRootNodes(graph, &found, &count));
    REQUIRE(count == 1 && found == fill);
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
    REQUIRE(count == 5);
    cudaKernelNodeParams read;
    OK(cudaGraphKernelNodeGetParams(sides[1], &read));
    REQUIRE(*(int *)read.kernelParams[2] == 100);

    cudaGraphExec_t executable, cyclic;
    OK(cudaGraphInstantiate(&executable, graph));
    run(executable);
    REQUIRE(host[3] == 555);
    OK(cudaGraphExecKernelNodeSetParams(
        executable, sides[0],
        &static_cast<const Affine &>(Affine{device + 1, device, 20, 0}).parameters));
    OK(cudaGraphNodeSetEnabled(executable, sides[1], 0));
    run(executable);
    REQUIRE(host[3] == 110);
    OK(cudaGraphNodeSetEnabled(executable, sides[1], 1));

    cudaGraphExecUpdateResultInfo update;
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphNodeFindInClone(&found, fill, clone));
    five.value = 1;
    OK(cudaGraphMemsetNodeSetParams(found, &five));
    OK(cudaGraphExecUpdate(executable, clone, &update));
    OK(cudaGraphDestroyNode(found));
    RETURNS(cudaGraphExecUpdate(executable, clone, &update), cudaErrorGraphExecUpdateFailure);
    REQUIRE(update.result == cudaGraphExecUpdateErrorTopologyChanged);

    OK(cudaGraphAddDependencies(graph, &total, &fill, nullptr, 1));
    RETURNS(cudaGraphInstantiate(&cyclic, graph), cudaErrorInvalidValue);
    OK(cudaGraphDestroy(graph));
    run(executable);
    REQUIRE(host[3] == 111);
}

static void children_and_memory() {
    int *result = mapped<int>();
    cudaGraph_t child, graph;
    cudaGraphNode_t first, second, allocation, release;
    OK(cudaGraphCreate(&child, 0));
    OK(cudaGraphCreate(&graph, 0));
    add(child, nullptr, {result, result, 2, 1});
    OK(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, child));
    cudaGraphNodeParams again = {cudaGraphNodeTypeGraph};
    again.graph.graph = child;
    OK(cudaGraphAddNode(&second, graph, &first, nullptr, 1, &again));
    OK(cudaGraphDestroy(child));

    cudaMemAllocNodeParams memory = {};
    memory.poolProps.allocType = cudaMemAllocationTypePinned;
    memory.poolProps.location.type = cudaMemLocationTypeDevice;
    memory.bytesize = 4;
    OK(cudaGraphAddMemAllocNode(&allocation, graph, &second, 1, &memory));
    int *scratch = (int *)memory.dptr;
    cudaGraphNode_t last =
        add(graph, add(graph, allocation, {scratch, result, 10, 0}), {result, scratch, 1, 0});
    OK(cudaGraphAddMemFreeNode(&release, graph, &last, 1, scratch));

    // Launches of one executable graph do not overlap, even in different streams.
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, new_stream()));
    OK(cudaGraphLaunch(executable, new_stream()));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    wait_for_device();
    REQUIRE(*result == 1230);
}

static void user_object() {
    static volatile int destroyed;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaUserObject_t object;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaUserObjectCreate(
        &object, nullptr, [](void *) { destroyed = 1; }, 1, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    run(executable);
    REQUIRE(!destroyed);
    OK(cudaGraphExecDestroy(executable));
    while (!destroyed) usleep(200);
}

int main() {
    diamond();
    children_and_memory();
    user_object();
    puts("ok");
}
