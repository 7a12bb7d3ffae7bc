// The last steps of a reduction, as they were written before Volta.
#include "../Inputs/buffers.h"

__global__ void sum(const int *in, int *out) {
    __shared__ volatile int tile[64];
    int t = threadIdx.x;
    tile[t] = in[t];
    __syncthreads();
    if (t < 32) {
        for (int half = 32; half > 0; half /= 2) tile[t] += tile[t + half]; // WARNING: __syncwarp
    }
    if (t == 0) *out = tile[0];
}

int main() {
    sum<<<1, 64>>>(zeroed(64), zeroed(1));
    cudaDeviceSynchronize();
}
