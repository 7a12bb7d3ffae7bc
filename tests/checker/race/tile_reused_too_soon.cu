// The barrier at the end of the loop is missing.
#include "../Inputs/buffers.h"

__global__ void sweep(const int *in, int *out, int tiles) {
    __shared__ int tile[64];
    int t = threadIdx.x, sum = 0;
    for (int i = 0; i < tiles; i++) {
        tile[t] = in[i * 64 + t]; // FAULT: between warps
        __syncthreads();
        sum += tile[63 - t]; // FAULT
    }
    out[t] = sum;
}

int main() {
    sweep<<<1, 64>>>(zeroed(192), zeroed(64), 3);
    cudaDeviceSynchronize();
}
