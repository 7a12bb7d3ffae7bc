// Short ways to build and run graphs.
#pragma once

#include "host_checks.h"
#include <vector>

using Nodes = std::vector<cudaGraphNode_t>;

static __global__ void add_to(int *sum, int amount) { atomicAdd(sum, amount); }

inline cudaGraph_t new_graph() {
    cudaGraph_t graph;
    OK(cudaGraphCreate(&graph, 0));
    return graph;
}

// The launch of add_to. Its arguments last as long as it does.
struct Addition {
    int *sum, amount;
    void *arguments[2] = {&sum, &amount};
    cudaKernelNodeParams launch = {reinterpret_cast<void *>(add_to), 1, 1, 0, arguments};
};

inline cudaGraphNode_t adding(cudaGraph_t graph, int *sum, int amount, Nodes after = {}) {
    cudaGraphNode_t node;
    Addition addition{sum, amount};
    OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &addition.launch));
    return node;
}

inline cudaGraphExec_t instance_of(cudaGraph_t graph, unsigned long long flags = 0) {
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

// What one launch adds.
inline int added_by(cudaGraphExec_t executable, int *sum) {
    OK(cudaMemset(sum, 0, sizeof *sum));
    OK(cudaGraphLaunch(executable, 0));
    return read_back(sum);
}
