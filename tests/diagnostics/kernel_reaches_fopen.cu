// A kernel reaches the host-only function fopen through two device functions.
#include <cstdio>
#include <cuda_runtime.h>

__device__ bool can_open(const char *path) {
    return fopen(path, "r") != nullptr; // ERROR
}

__device__ int settings_present() { return can_open("settings.txt") ? 1 : 0; }

__global__ void probe(int *out) { *out = settings_present(); }

int main() {
    int *out = nullptr;
    cudaMalloc(&out, sizeof(int));
    probe<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    return 0;
}
