// Code for a later card runs, until a kernel needs what only that card has.
// RUN: cleavecc -gencode arch=compute_100a,code=sm_100a %s -o program
// RUN: ./program 2>&1 | FileCheck %s
// CHECK: tcgen05.fence
// CHECK: plain: cudaSuccess, tensor memory: cudaErrorNotSupported
#include <cstdio>

__global__ void plain() {}
__global__ void with_tensor_memory() { asm volatile("tcgen05.fence::before_thread_sync;"); }

int main() {
    plain<<<1, 32>>>();
    const char *first = cudaGetErrorName(cudaDeviceSynchronize());
    with_tensor_memory<<<1, 32>>>();
    printf("plain: %s, tensor memory: %s\n", first, cudaGetErrorName(cudaGetLastError()));
}
