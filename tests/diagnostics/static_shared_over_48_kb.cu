// A kernel declares four bytes more than the 48 KB limit on static shared memory.
#include <cuda_runtime.h>

const int count = 48 * 1024 / sizeof(int) + 1;

__global__ void stage(int *out) {
    __shared__ int tile[count]; // ERROR
    for (int i = threadIdx.x; i < count; i += blockDim.x) tile[i] = i;
    __syncthreads();
    out[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

int main() {
    int *out = nullptr;
    cudaMalloc(&out, 64 * sizeof(int));
    stage<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    return 0;
}
