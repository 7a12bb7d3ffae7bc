// Two halves of a warp each meet, and then read the other's data.
#include "../Inputs/buffers.h"

__global__ void swap(int *out) {
    __shared__ int tile[32];
    int t = threadIdx.x;
    tile[t] = t;
    __syncwarp(t < 16 ? 0xffff : 0xffff0000);
    out[t] = tile[t ^ 1];
    out[t + 32] = tile[t ^ 16]; // WARNING
}

int main() {
    swap<<<1, 32>>>(zeroed(64));
    cudaDeviceSynchronize();
}
