// Not even lockstep would say which branch goes first.
#include "../Inputs/buffers.h"

__global__ void pass(int *slot, float *out) {
    if (threadIdx.x == 0)
        *slot = 7; // FAULT: between lanes
    else
        out[threadIdx.x] = sqrtf(*slot); // FAULT
}

int main() {
    pass<<<1, 2>>>(zeroed(1), zeroed<float>(2));
    cudaDeviceSynchronize();
}
