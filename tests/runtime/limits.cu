// Past a limit of the CPU device, the refusal is clear, and comes within 2 GiB and 20 s of processor time.
// RUN: cleavecc -std=c++17 -arch=compute_80 %s -o limits
// RUN: (ulimit -v 2097152 -t 20; ./limits 2> messages > printed) && FileCheck %s < messages
// RUN: test "$(wc -c < printed)" = 1048576
// RUN: ! CLEAVE_THREADS=1025 ./limits 2> messages && grep 'from 1 to 1024' messages
#include "../run/Inputs/graph_checks.h"
#include <string>

__global__ void too_local(char *at) {
    volatile char bytes[(512 << 10) + 1];
    bytes[at[0]] = 1;
    at[0] = bytes[at[1]];
}

__global__ void too_wide() { printf("%*d", 2000000000, 1); }

static cudaError_t load(const std::string &ptx) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    cudaError_t error =
        cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    return error ? error : cudaLibraryGetKernel(&kernel, library, "k");
}

static void modules() {
    const std::string head = ".version 8.0\n.target sm_80\n.address_size 64\n";
    FAILS(load(head + std::string(256 << 20, ' ')));
    // CHECK: more than 256 MiB
    FAILS(load(head + ".entry k() " + std::string(100000, '{') + std::string(100000, '}')));
    // CHECK: more than 100 deep
    std::string calls =
        ".func big(.param .b8 x[400000]) { ret; }\n.entry k() { .param .b8 x[400000];";
    for (int i = 0; i < 1000; i++) calls += "call big, (x);";
    FAILS(load(head + calls + "}"));
    // CHECK: more than 4000000 micro-ops
    too_local<<<1, 1>>>(on_device<char>(2));
    FAILS(cudaPeekAtLastError());
    // CHECK: too much local memory; the limit is 512 KiB
    cudaLibrary_t library;
    FAILS(cudaLibraryLoadFromFile(&library, "/dev/zero", nullptr, nullptr, 0, nullptr, nullptr, 0));
    // CHECK: cannot load a module
}

static void graphs() {
    int *sum = on_device<int>();
    cudaGraph_t outer = new_graph();
    cudaGraphNode_t node = adding(outer, sum, 3);
    cudaGraphNodeParams child = {cudaGraphNodeTypeGraph};
    for (int level = 1; level < 256; level++) {
        child.graph = {outer, cudaGraphChildGraphOwnershipMove};
        OK(cudaGraphAddNode(&node, outer = new_graph(), nullptr, nullptr, 0, &child));
    }
    REQUIRE(added_by(instance_of(outer), sum) == 3);
    RETURNS(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, outer),
            cudaErrorNotSupported);
    // CHECK: nesting graphs more than 256 deep

    cudaGraphNodeParams choice = {cudaGraphNodeTypeConditional};
    OK(cudaGraphConditionalHandleCreate(&choice.conditional.handle, outer = new_graph()));
    choice.conditional.type = cudaGraphCondTypeSwitch;
    choice.conditional.size = 65537;
    RETURNS(cudaGraphAddNode(&node, outer, nullptr, nullptr, 0, &choice), cudaErrorNotSupported);
    // CHECK: more than 65536 bodies
    choice.conditional.size = 65536;
    OK(cudaGraphAddNode(&node, outer, nullptr, nullptr, 0, &choice));
    instance_of(outer);
}

int main() {
    modules();
    graphs();
    void *memory;
    RETURNS(cudaMalloc(&memory, size_t(1) << 32), cudaErrorMemoryAllocation);
    too_wide<<<1, 1>>>();
    wait_for_device();
}
