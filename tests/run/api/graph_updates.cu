// What may change in an executable graph, and how an update pairs its nodes.
// PROBES: updates that the reference forbids
#include "../Inputs/graph_checks.h"

static int *sum;
static char *device, *pinned;
static cudaGraphExecUpdateResultInfo info;

static cudaGraphExecUpdateResult update(cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaError_t error = cudaGraphExecUpdate(executable, graph, &info);
    RETURNS(error, info.result ? cudaErrorGraphExecUpdateFailure : cudaSuccess);
    return info.result;
}

static void edges_pair_the_nodes() {
    cudaGraph_t first = new_graph(), second = new_graph(), crossed = new_graph();
    auto left = adding(first, sum, 1), right = adding(first, sum, 2);
    adding(first, sum, 4, {left, adding(first, sum, 8, {right})});
    cudaGraphExec_t executable = instance_of(first);
    OK(cudaGraphNodeSetEnabled(executable, left, 0));
    REQUIRE(added_by(executable, sum) == 14);

    auto below = adding(second, sum, 80, {adding(second, sum, 20)});
    adding(second, sum, 40, {adding(second, sum, 10), below});
    REQUIRE(update(executable, second) == cudaGraphExecUpdateSuccess);
    REQUIRE(added_by(executable, sum) == 140);
    Addition more{sum, 1020};
    OK(cudaGraphExecKernelNodeSetParams(executable, right, &more.launch));
    REQUIRE(added_by(executable, sum) == 1140);

    auto root = adding(crossed, sum, 0), middle = adding(crossed, sum, 0, {root});
    adding(crossed, sum, 0, {root, middle});
    auto lone = adding(crossed, sum, 0);
    REQUIRE(update(executable, crossed) == cudaGraphExecUpdateErrorTopologyChanged);
    REQUIRE(info.errorNode == lone);
    OK(cudaGraphAddDependencies(crossed, &lone, &root, nullptr, 1));
    REQUIRE(update(executable, crossed) == cudaGraphExecUpdateErrorTopologyChanged);
    REQUIRE(info.errorNode == root || (info.errorNode == middle && info.errorFromNode == root));
    REQUIRE(added_by(executable, sum) == 1140);
    RETURNS(cudaGraphExecUpdate(executable, nullptr, &info), cudaErrorInvalidValue);
    REQUIRE(info.result == cudaGraphExecUpdateError);
}

static cudaGraph_t conditional_adding(int amount, cudaGraphNode_t *inner) {
    cudaGraph_t graph = new_graph();
    cudaGraphNodeParams described = {cudaGraphNodeTypeConditional};
    OK(cudaGraphConditionalHandleCreate(&described.conditional.handle, graph, 1,
                                        cudaGraphCondAssignDefault));
    described.conditional.size = 1;
    OK(cudaGraphAddNode(inner, graph, nullptr, nullptr, 0, &described));
    *inner = adding(described.conditional.phGraph_out[0], sum, amount);
    return graph;
}

static void a_body_keeps_its_names() {
    cudaGraphNode_t inner, other;
    cudaGraphExec_t executable = instance_of(conditional_adding(1, &inner));
    REQUIRE(update(executable, conditional_adding(2, &other)) == cudaGraphExecUpdateSuccess);
    REQUIRE(added_by(executable, sum) == 2);
    Addition three{sum, 3};
    OK(cudaGraphExecKernelNodeSetParams(executable, inner, &three.launch));
    REQUIRE(added_by(executable, sum) == 3);
}

static void copies_keep_their_kind_of_memory() {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node;
    OK(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, pinned, 8, cudaMemcpyDefault));
    cudaGraphExec_t executable = instance_of(graph);
    auto set = [&](void *from, size_t size) {
        return cudaGraphExecMemcpyNodeSetParams1D(executable, node, device, from, size,
                                                  cudaMemcpyDefault);
    };
    OK(set(pinned + 8, 16));
    RETURNS(set(pinned, 0), cudaErrorInvalidValue);
    RETURNS(set(device + 64, 8), cudaErrorInvalidValue);
    cudaMemcpy3DParms rows = {};
    rows.srcPtr = {pinned, 16, 8, 2};
    rows.dstPtr = {device, 16, 8, 2};
    rows.extent = {8, 2, 1};
    rows.kind = cudaMemcpyDefault;
    RETURNS(cudaGraphExecMemcpyNodeSetParams(executable, node, &rows), cudaErrorInvalidValue);
    OK(cudaGraphMemcpyNodeSetParams1D(node, device, device + 64, 8, cudaMemcpyDefault));
    REQUIRE(update(executable, graph) == cudaGraphExecUpdateErrorParametersChanged);
    REQUIRE(info.errorNode == node);
}

static void fills_keep_their_rows() {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t row, rows;
    cudaMemsetParams one = {device, 0, 1, 1, 8, 1}, two = {device + 64, 16, 1, 1, 8, 2};
    OK(cudaGraphAddMemsetNode(&row, graph, nullptr, 0, &one));
    OK(cudaGraphAddMemsetNode(&rows, graph, nullptr, 0, &two));
    cudaGraphExec_t executable = instance_of(graph);
    two.value = 7;
    OK(cudaGraphExecMemsetNodeSetParams(executable, rows, &two));
    FAILS(cudaGraphExecMemsetNodeSetParams(executable, row, &two));
    two.width = 4;
    FAILS(cudaGraphExecMemsetNodeSetParams(executable, rows, &two));
    one.width = 0;
    FAILS(cudaGraphExecMemsetNodeSetParams(executable, row, &one));
    OK(cudaGraphLaunch(executable, 0));
    REQUIRE(read_back(device + 64 + 16 + 7) == 7 && read_back(device + 7) == 1);
}

static void priorities_count_only_on_request() {
    cudaStream_t urgent = new_stream(cudaStreamNonBlocking, -1);
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(urgent, cudaStreamCaptureModeGlobal));
    add_to<<<1, 1, 0, urgent>>>(sum, 1);
    OK(cudaStreamEndCapture(urgent, &graph));
    cudaGraphNode_t node;
    size_t count = 1;
    cudaLaunchAttributeValue value;
    OK(cudaGraphGetNodes(graph, &node, &count));
    OK(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributePriority, &value));
    REQUIRE(value.priority == -1);
    value.priority = -100;
    OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
    auto plain = instance_of(graph);
    auto ranked = instance_of(graph, cudaGraphInstantiateFlagUseNodePriority);
    value.priority = -101;
    OK(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
    REQUIRE(update(plain, graph) == cudaGraphExecUpdateSuccess);
    REQUIRE(update(ranked, graph) == cudaGraphExecUpdateErrorAttributesChanged);
}

static void a_node_gives_back_what_it_was_given() {
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node = adding(graph, sum, 1), other = adding(graph, sum, 0);
    cudaLaunchAttributeValue given = {}, found = {};
    const auto policy = cudaLaunchAttributeClusterSchedulingPolicyPreference;
    given.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicySpread;
    OK(cudaGraphKernelNodeSetAttribute(node, policy, &given));
    OK(cudaGraphKernelNodeCopyAttributes(other, node));
    OK(cudaGraphKernelNodeGetAttribute(other, policy, &found));
    REQUIRE(found.clusterSchedulingPolicyPreference == cudaClusterSchedulingPolicySpread);
    FAILS(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeID(99), &given));

    Addition packed{sum, 5};
    size_t size = sizeof(int *) + sizeof(int);
    void *extra[] = {(void *)1, &packed, (void *)2, &size, nullptr};
    cudaKernelNodeParams launch = {packed.launch.func, 1, 1, 0, nullptr, extra};
    OK(cudaGraphKernelNodeSetParams(node, &launch));
    OK(cudaGraphKernelNodeGetParams(node, &launch));
    REQUIRE(!launch.kernelParams && launch.extra && launch.extra != extra);
    OK(cudaGraphKernelNodeSetParams(other, &launch));
    REQUIRE(added_by(instance_of(graph), sum) == 10);
}

static void a_failed_instantiation_names_a_node() {
    cudaGraph_t graph = new_graph();
    auto beyond = adding(graph, sum, 0), first = adding(graph, sum, 0);
    auto second = adding(graph, sum, 0, {first});
    cudaGraphNode_t from[] = {second, second}, to[] = {first, beyond};
    OK(cudaGraphAddDependencies(graph, from, to, nullptr, 2));
    cudaGraphExec_t executable;
    cudaGraphInstantiateParams outcome = {};
    FAILS(cudaGraphInstantiateWithParams(&executable, graph, &outcome));
    REQUIRE(outcome.result_out == cudaGraphInstantiateInvalidStructure);
    REQUIRE(outcome.errNode_out == first || outcome.errNode_out == second);
    cudaGraphConditionalHandle unused;
    OK(cudaGraphConditionalHandleCreate(&unused, graph = new_graph()));
    FAILS(cudaGraphInstantiateWithParams(&executable, graph, &outcome));
    REQUIRE(outcome.result_out == cudaGraphInstantiateConditionalHandleUnused);
}

int main() {
    sum = on_device<int>();
    device = on_device<char>(128);
    pinned = mapped<char>(128);
    edges_pair_the_nodes();
    a_body_keeps_its_names();
    copies_keep_their_kind_of_memory();
    fills_keep_their_rows();
    priorities_count_only_on_request();
    a_node_gives_back_what_it_was_given();
    a_failed_instantiation_names_a_node();
    puts("ok");
}
