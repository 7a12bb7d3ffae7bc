// A kernel is called like an ordinary function, with no launch configuration.
#include <cuda_runtime.h>

__global__ void set_one(int *out) { *out = 1; }

int main() {
    int *out = nullptr;
    cudaMalloc(&out, sizeof(int));
    set_one(out); // ERROR
    cudaDeviceSynchronize();
    return 0;
}
