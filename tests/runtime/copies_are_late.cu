// With no option set, `cp.async` has no effect until its group is waited for.
// RUN: cleavecc -arch=sm_80 %s -o program && ./program | FileCheck %s
// CHECK: issued 0 0, committed 0 0, one left 7 0, none left 7 7
#include <cstdio>
#include <cuda_pipeline.h>

__device__ int source = 7;

__global__ void watch() {
    __shared__ int tile[2];
    const auto show = [](const char *when, volatile int *seen) {
        printf("%s %d %d", when, seen[0], seen[1]);
    };
    tile[0] = tile[1] = 0;
    __pipeline_memcpy_async(tile, &source, sizeof source);
    show("issued", tile);
    __pipeline_commit();
    __pipeline_memcpy_async(tile + 1, &source, sizeof source);
    __pipeline_commit();
    show(", committed", tile);
    __pipeline_wait_prior(1);
    show(", one left", tile);
    __pipeline_wait_prior(0);
    show(", none left", tile);
}

int main() {
    watch<<<1, 1>>>();
    return cudaDeviceSynchronize();
}
