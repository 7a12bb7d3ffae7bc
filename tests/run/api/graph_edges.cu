// Edges with data, by hand and by capture, and what a capture counts as joined.
// FLAGS: -arch=sm_90
// PROBES: calls that the reference forbids
#include "../Inputs/graph_checks.h"

static int *sum;
static const cudaGraphEdgeData EARLY = {cudaGraphKernelNodePortProgrammatic, 0,
                                        cudaGraphDependencyTypeProgrammatic};

static bool is_early(cudaGraphEdgeData edge) {
    return edge.from_port == EARLY.from_port && edge.type == EARLY.type;
}

static cudaGraphEdgeData only_edge_of(cudaGraph_t graph) {
    cudaGraphNode_t from, to;
    cudaGraphEdgeData edge;
    size_t count = 1;
    RETURNS(cudaGraphGetEdges(graph, &from, &to, nullptr, &count), cudaErrorLossyQuery);
    OK(cudaGraphGetEdges(graph, &from, &to, &edge, &count));
    return edge;
}

static void by_hand() {
    cudaGraph_t graph = new_graph(), clone;
    cudaGraphNode_t first = adding(graph, sum, 1), second = adding(graph, sum, 2), empty;
    OK(cudaGraphAddEmptyNode(&empty, graph, nullptr, 0));
    FAILS(cudaGraphAddDependencies(graph, &first, &empty, &EARLY, 1));
    cudaGraphEdgeData portless = {0, 0, cudaGraphDependencyTypeProgrammatic}, edge;
    FAILS(cudaGraphAddDependencies(graph, &first, &second, &portless, 1));
    size_t count = 1;
    FAILS(cudaGraphGetEdges(graph, nullptr, nullptr, &edge, &count));
    OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
    REQUIRE(count == 0);
    OK(cudaGraphAddDependencies(graph, &first, &second, &EARLY, 1));
    OK(cudaGraphClone(&clone, graph));
    REQUIRE(is_early(only_edge_of(clone)));
    FAILS(cudaGraphRemoveDependencies(graph, &first, &second, nullptr, 1));
    OK(cudaGraphRemoveDependencies(graph, &first, &second, &EARLY, 1));
}

static void by_a_launch_attribute() {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {1, 1, 0, new_stream(), &attribute, 1};
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(launch.stream, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchKernelEx(&launch, add_to, sum, 1));
    OK(cudaLaunchKernelEx(&launch, add_to, sum, 2));
    OK(cudaStreamEndCapture(launch.stream, &graph));
    REQUIRE(is_early(only_edge_of(graph)));
    REQUIRE(added_by(instance_of(graph), sum) == 3);
}

static void by_a_capture_that_is_told() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t first = adding(graph, sum, 1);
    OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, &EARLY, 1,
                                     cudaStreamCaptureModeGlobal));
    cudaStreamCaptureStatus status;
    const cudaGraphNode_t *nodes;
    const cudaGraphEdgeData *edges;
    RETURNS(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes),
            cudaErrorLossyQuery);
    FAILS(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, &edges));
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges));
    REQUIRE(nodes[0] == first && is_early(edges[0]));
    FAILS(cudaGraphDestroyNode(first));
    FAILS(cudaGraphDestroy(graph));
    add_to<<<1, 1, 0, stream>>>(sum, 2);
    OK(cudaStreamEndCapture(stream, &graph));
    REQUIRE(is_early(only_edge_of(graph)));
}

static cudaStream_t origin, side;
static cudaEvent_t event;

static void follow(cudaStream_t later, cudaStream_t earlier) {
    OK(cudaEventRecord(event, earlier));
    OK(cudaStreamWaitEvent(later, event));
}

// Captures a kernel in a side stream, and whatever comes next.
template <class Next> static cudaError_t forked(Next next) {
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    const cudaGraphNode_t *nodes;
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    follow(side = new_stream(), origin);
    add_to<<<1, 1, 0, side>>>(sum, 1);
    OK(cudaStreamGetCaptureInfo(side, &status, nullptr, &graph, &nodes));
    next(graph, cudaGraphNode_t(nodes[0]));
    return cudaStreamEndCapture(origin, &graph);
}

static void what_is_joined() {
    origin = new_stream();
    OK(cudaEventCreate(&event));
    RETURNS(forked([](auto, auto) {}), cudaErrorStreamCaptureUnjoined);
    OK(forked([](auto, auto) {
        follow(origin, side);
        OK(cudaStreamUpdateCaptureDependencies(origin, nullptr, nullptr, 0,
                                               cudaStreamSetCaptureDependencies));
    }));
    OK(forked([](cudaGraph_t graph, cudaGraphNode_t first) {
        follow(origin, side);
        add_to<<<1, 1, 0, origin>>>(sum, 2);
        cudaGraphNode_t second;
        size_t count = 1;
        OK(cudaGraphNodeGetDependentNodes(first, &second, nullptr, &count));
        OK(cudaGraphRemoveDependencies(graph, &first, &second, nullptr, 1));
    }));
    FAILS(cudaEventRecordWithFlags(event, origin, cudaEventRecordExternal));
    OK(cudaEventRecord(event, origin));
    FAILS(cudaStreamWaitEvent(origin, event, cudaEventWaitExternal));
}

int main() {
    sum = on_device<int>();
    by_hand();
    by_a_launch_attribute();
    by_a_capture_that_is_told();
    what_is_joined();
    puts("ok");
}
