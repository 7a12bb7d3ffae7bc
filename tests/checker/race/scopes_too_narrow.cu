// A block's fence and a block's atomic mean nothing to another block.
#include "../Inputs/buffers.h"

__global__ void hand_over(int *data, int *flag, int *out) {
    if (blockIdx.x == 0) {
        *data = 42; // FAULT: between blocks
        __threadfence_block();
        atomicExch(flag, 1);
    } else {
        while (atomicAdd(flag, 0) == 0) {
        }
        __threadfence();
        *out = *data;
    }
}

__global__ void count(int *total) {
    atomicAdd_block(total, 1); // FAULT: block-scoped
}

int main() {
    hand_over<<<2, 1>>>(zeroed(1), zeroed(1), zeroed(1));
    count<<<2, 32>>>(zeroed(1));
    cudaDeviceSynchronize();
}
