// The flag is atomic, but nothing makes the data go before it.
#include "../Inputs/buffers.h"

__global__ void hand_over(int *data, int *flag, int *out) {
    if (blockIdx.x == 0) {
        *data = 42; // FAULT: between blocks
        atomicExch(flag, 1);
    } else {
        while (atomicAdd(flag, 0) == 0) {
        }
        __threadfence();
        *out = *data; // FAULT
    }
}

int main() {
    hand_over<<<2, 1>>>(zeroed(1), zeroed(1), zeroed(1));
    cudaDeviceSynchronize();
}
