// A kernel calls a function of the same file that is not marked __device__.
#include <cuda_runtime.h>

int twice(int value) { return 2 * value; }

__global__ void fill(int *out) {
    out[threadIdx.x] = twice(threadIdx.x); // ERROR
}

int main() {
    int *out = nullptr;
    cudaMalloc(&out, 4 * sizeof(int));
    fill<<<1, 4>>>(out);
    cudaDeviceSynchronize();
    return 0;
}
