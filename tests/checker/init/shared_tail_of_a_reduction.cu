// The last block fills only part of its tile, and sums all of it.
#include "../Inputs/buffers.h"

__global__ void sum(const int *in, int *out, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    if (i < n) tile[t] = in[i];
    for (int half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) tile[t] += tile[t + half]; // FAULT: variable `tile`
    }
    if (t == 0) out[blockIdx.x] = tile[0];
}

int main() {
    sum<<<2, 64>>>(zeroed(100), zeroed(2), 100);
    cudaDeviceSynchronize();
}
