// A kernel writes one element past the end of a global allocation.
#include <cuda_runtime.h>

__global__ void number(int *data, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > n) return;
    data[i] = i; // FAULT
}

int main() {
    const int n = 100;
    int *data = nullptr;
    if (cudaMalloc(&data, n * sizeof(int)) != cudaSuccess) return 0;
    number<<<2, 64>>>(data, n);
    cudaDeviceSynchronize();
    cudaFree(data);
    return 0;
}
