// As with a GPU, the host faults on memory that only the device may reach.
// RUN: cleavecc %s -o program && ulimit -c 0
// RUN: for kind in device pooled symbol; do ./program $kind && exit 1; test $? = 139; done
// RUN: for kind in managed pinned; do ./program $kind; done
#include "../run/Inputs/host_checks.h"
#include <string>

__device__ int variable;
__global__ void store(int *out) { *out = 7; }

int main(int, char **arguments) {
    const std::string kind = arguments[1];
    int *word = nullptr;
    if (kind == "device") OK(cudaMalloc(&word, 4));
    if (kind == "pooled") OK(cudaMallocAsync(&word, 4, 0));
    if (kind == "symbol") OK(cudaGetSymbolAddress((void **)&word, variable));
    if (kind == "managed") OK(cudaMallocManaged(&word, 4));
    if (kind == "pinned") OK(cudaMallocHost(&word, 4));
    store<<<1, 1>>>(word);
    OK(cudaDeviceSynchronize());
    REQUIRE(*(volatile int *)word == 7);
}
