// Threads read shared elements that another warp writes, with no barrier in between.
#include <cuda_runtime.h>

__global__ void mirror(int *out) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    // The first barrier leaves every element initialised, so the race is the only defect.
    tile[63 - t] = 0;
    __syncthreads();
    tile[t] = t + 1;
    int opposite = tile[63 - t]; // FAULT
    out[t] = opposite;
}

int main() {
    int *out = nullptr;
    if (cudaMalloc(&out, 64 * sizeof(int)) != cudaSuccess) return 0;
    mirror<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    cudaFree(out);
    return 0;
}
