// Every thread reaches a barrier, but not the same one.
#include "../Inputs/buffers.h"

__global__ void split(int *out, float *other) {
    int t = threadIdx.x;
    if (t % 2 == 0) {
        out[t] = 1;
        __syncthreads(); // FAULT: waits at another barrier
        out[t] += out[(t + 64) % 128];
    } else {
        other[t] = 2;
        __syncthreads();
        other[t] *= other[t + 64];
    }
}

int main() {
    split<<<1, 64>>>(zeroed(128), zeroed<float>(128));
    cudaDeviceSynchronize();
}
