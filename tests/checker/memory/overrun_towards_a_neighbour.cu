// An index that, on a GPU, would land in the next allocation.
#include "../Inputs/buffers.h"

__global__ void mark(int *first, int at) {
    atomicAdd(first + at, 1); // FAULT: out-of-bounds atomic update
}

int main() {
    int *first = zeroed(128);
    zeroed(128);
    mark<<<1, 1>>>(first, 130);
    cudaDeviceSynchronize();
}
