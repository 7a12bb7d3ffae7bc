// The last thread reads the one element of a global allocation that was never written.
#include <cuda_runtime.h>

__global__ void double_each(const int *input, int *out) {
    int value = input[threadIdx.x]; // FAULT
    out[threadIdx.x] = value * 2;
}

int main() {
    int host[31], *input = nullptr, *out = nullptr;
    for (int i = 0; i < 31; i++) host[i] = i;
    if (cudaMalloc(&input, 32 * sizeof(int)) != cudaSuccess) return 0;
    if (cudaMalloc(&out, 32 * sizeof(int)) != cudaSuccess) return 0;
    cudaMemcpy(input, host, sizeof host, cudaMemcpyHostToDevice);
    double_each<<<1, 32>>>(input, out);
    cudaDeviceSynchronize();
    cudaFree(input);
    cudaFree(out);
    return 0;
}
