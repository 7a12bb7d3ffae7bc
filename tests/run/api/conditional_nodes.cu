// Graphs that branch and loop on what their kernels decide.
#include "../Inputs/host_checks.h"

using Handle = cudaGraphConditionalHandle;

__global__ void decide(Handle handle, const int *value) { cudaGraphSetConditional(handle, *value); }
__global__ void add(int *sum, int term) { *sum += term; }
__global__ void count_down(Handle handle, int *left) { cudaGraphSetConditional(handle, --*left); }

template <class... Arguments>
cudaGraphNode_t add_kernel(cudaGraph_t graph, void (*kernel)(Arguments...), Arguments... values) {
    void *arguments[] = {&values...};
    cudaKernelNodeParams parameters{reinterpret_cast<void *>(kernel), 1, 1, 0, arguments};
    cudaGraphNode_t node;
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    return node;
}

cudaGraph_t *add_conditional(cudaGraph_t graph, Handle handle, cudaGraphConditionalNodeType type,
                             unsigned bodies, cudaGraphNode_t after = nullptr) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = {handle, type, bodies};
    cudaGraphNode_t node;
    OK(cudaGraphAddNode(&node, graph, &after, nullptr, after ? 1 : 0, &parameters));
    return parameters.conditional.phGraph_out;
}

int *input = mapped<int>(), *sum = mapped<int>();

int run(cudaGraph_t graph, int value, int launches = 1) {
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph));
    *sum = 0;
    for (int launch = 0; launch < launches; launch++) {
        *input = value;
        OK(cudaGraphLaunch(executable, 0));
        wait_for_device();
    }
    OK(cudaGraphExecDestroy(executable));
    return *sum;
}

// Body n adds n + 1.
cudaGraph_t branches(cudaGraphConditionalNodeType type, unsigned count) {
    cudaGraph_t graph;
    Handle handle;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&handle, graph));
    cudaGraphNode_t decision = add_kernel<Handle, const int *>(graph, decide, handle, input);
    cudaGraph_t *bodies = add_conditional(graph, handle, type, count, decision);
    for (unsigned n = 0; n < count; n++) add_kernel(bodies[n], add, sum, int(n + 1));
    return graph;
}

int main() {
    cudaGraph_t once = branches(cudaGraphCondTypeIf, 1), either = branches(cudaGraphCondTypeIf, 2);
    REQUIRE(run(once, 7) == 1 && run(once, 0) == 0);
    REQUIRE(run(either, 1) == 1 && run(either, 0) == 2);
    cudaGraph_t cases = branches(cudaGraphCondTypeSwitch, 3);
    REQUIRE(run(cases, 0) == 1 && run(cases, 2) == 3 && run(cases, 3) == 0);

    // The default enters the loop at each launch. Its body is captured, and holds a branch.
    cudaGraph_t loop;
    Handle again, always;
    OK(cudaGraphCreate(&loop, 0));
    OK(cudaGraphConditionalHandleCreate(&again, loop, 1, cudaGraphCondAssignDefault));
    cudaGraph_t body = *add_conditional(loop, again, cudaGraphCondTypeWhile, 1);
    cudaStream_t stream = new_stream();
    OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    count_down<<<1, 1, 0, stream>>>(again, input);
    OK(cudaStreamEndCapture(stream, nullptr));
    OK(cudaGraphConditionalHandleCreate(&always, body, 1, cudaGraphCondAssignDefault));
    add_kernel(*add_conditional(body, always, cudaGraphCondTypeIf, 1), add, sum, 10);
    REQUIRE(run(loop, 1) == 10 && run(loop, 500, 2) == 10000);
    for (cudaGraph_t graph : {once, either, cases, loop}) OK(cudaGraphDestroy(graph));
    puts("ok");
}
