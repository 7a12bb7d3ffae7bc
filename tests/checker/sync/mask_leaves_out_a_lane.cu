// A lane takes part without being named, or is read without taking part.
#include "../Inputs/buffers.h"

__global__ void unnamed(int *out) {
    out[threadIdx.x] = __ballot_sync(0xffff, 1); // FAULT: leaves out lane 16
}

__global__ void partial_sum(int *out) {
    int sum = threadIdx.x;
    for (int step = 16; step > 0; step /= 2)
        sum += __shfl_down_sync(0xfffff, sum, step); // FAULT: takes no part
    if (threadIdx.x == 0) *out = sum;
}

int main() {
    unnamed<<<1, 32>>>(zeroed(32));
    partial_sum<<<1, 20>>>(zeroed(1));
    cudaDeviceSynchronize();
}
