// Who owns a child graph, and who may free a graph's allocation.
// PROBES: calls that the reference forbids
#include "../Inputs/graph_checks.h"

static cudaGraphNode_t node;

static cudaError_t nest(cudaGraph_t parent, cudaGraph_t child,
                        cudaGraphChildGraphNodeOwnership ownership) {
    cudaGraphNodeParams described = {cudaGraphNodeTypeGraph};
    described.graph = {child, ownership};
    return cudaGraphAddNode(&node, parent, nullptr, nullptr, 0, &described);
}

static void *allocating(cudaGraph_t graph) {
    cudaMemAllocNodeParams described = {};
    described.poolProps.allocType = cudaMemAllocationTypePinned;
    described.poolProps.location = {cudaMemLocationTypeDevice, 0};
    described.bytesize = 64;
    OK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &described));
    return described.dptr;
}

static void a_moved_child_may_allocate() {
    int *sum = on_device<int>();
    cudaGraph_t parent = new_graph(), child = new_graph(), found;
    int *scratch = static_cast<int *>(allocating(child));
    cudaMemsetParams zeros = {scratch, 0, 0, 4, 1, 1};
    OK(cudaGraphAddMemsetNode(&node, child, Nodes{node}.data(), 1, &zeros));
    adding(child, scratch, 6, {node});
    FAILS(nest(parent, child, cudaGraphChildGraphOwnershipClone));
    OK(nest(parent, child, cudaGraphChildGraphOwnershipMove));
    OK(cudaGraphChildGraphNodeGetGraph(node, &found));
    REQUIRE(found == child);
    OK(cudaGraphAddMemcpyNode1D(&node, parent, Nodes{node}.data(), 1, sum, scratch, 4,
                                cudaMemcpyDefault));
    OK(cudaGraphAddMemFreeNode(&node, parent, Nodes{node}.data(), 1, scratch));
    cudaGraphExec_t executable = instance_of(parent), second;
    REQUIRE(added_by(executable, sum) == 6 && added_by(executable, sum) == 6);

    FAILS(cudaGraphInstantiate(&second, parent));
    FAILS(cudaGraphClone(&found, parent));
    FAILS(cudaGraphInstantiate(&second, child));
    FAILS(cudaGraphDestroy(child));
    FAILS(nest(new_graph(), child, cudaGraphChildGraphOwnershipMove));
    FAILS(nest(child, parent, cudaGraphChildGraphOwnershipMove));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(parent));
}

static void one_side_frees_and_only_once() {
    cudaGraph_t owner = new_graph(), other = new_graph();
    void *kept = allocating(owner);
    OK(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, kept));
    RETURNS(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, kept), cudaErrorInvalidValue);
    FAILS(cudaGraphAddMemFreeNode(&node, owner, nullptr, 0, kept));
    void *own = allocating(owner);
    OK(cudaGraphAddMemFreeNode(&node, owner, Nodes{node}.data(), 1, own));
    RETURNS(cudaGraphAddMemFreeNode(&node, owner, nullptr, 0, own), cudaErrorInvalidValue);
    FAILS(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, own));
}

static void a_condition_stays_in_its_graph() {
    cudaGraph_t owner = new_graph();
    cudaGraphNodeParams described = {cudaGraphNodeTypeConditional};
    described.conditional.size = 1;
    OK(cudaGraphConditionalHandleCreate(&described.conditional.handle, owner));
    FAILS(cudaGraphAddNode(&node, new_graph(), nullptr, nullptr, 0, &described));
    OK(cudaGraphAddNode(&node, owner, nullptr, nullptr, 0, &described));
    cudaGraph_t body = described.conditional.phGraph_out[0];
    described.conditional.phGraph_out = nullptr;
    OK(cudaGraphConditionalHandleCreate(&described.conditional.handle, owner));
    OK(cudaGraphAddNode(&node, body, nullptr, nullptr, 0, &described));
    FAILS(cudaGraphDestroy(body));
}

static void unused_bytes_are_zero() {
    cudaGraphNodeParams described = {cudaGraphNodeTypeEmpty};
    described.reserved0[1] = 1;
    FAILS(cudaGraphAddNode(&node, new_graph(), nullptr, nullptr, 0, &described));
}

int main() {
    a_moved_child_may_allocate();
    one_side_frees_and_only_once();
    a_condition_stays_in_its_graph();
    unused_bytes_are_zero();
    puts("ok");
}
