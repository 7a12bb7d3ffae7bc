// One thread clears a counter that the others are adding to.
#include "../Inputs/buffers.h"

__global__ void count(int *counter) {
    if (blockIdx.x == 0) *counter = 0; // FAULT: atomic update
    atomicAdd(counter, 1);             // FAULT
}

int main() {
    count<<<4, 1>>>(zeroed(1));
    cudaDeviceSynchronize();
}
