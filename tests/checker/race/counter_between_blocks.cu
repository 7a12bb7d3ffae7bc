// Blocks add to a total without an atomic.
#include "../Inputs/buffers.h"

__global__ void count(int *total) {
    *total += 1; // FAULT: global memory between blocks
}

int main() {
    count<<<8, 1>>>(zeroed(1));
    cudaDeviceSynchronize();
}
