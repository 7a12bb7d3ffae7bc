// Half of the block goes round the barrier.
#include "../Inputs/buffers.h"

__global__ void half(int *out) {
    int t = threadIdx.x;
    if (t < 32) {
        out[t + 64] = 1;
        __syncthreads(); // FAULT: went on without it
    }
    out[t] = t;
}

int main() {
    half<<<1, 64>>>(zeroed(96));
    cudaDeviceSynchronize();
}
