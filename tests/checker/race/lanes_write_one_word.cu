// Lanes write different values to one place, in one instruction.
#include "../Inputs/buffers.h"

__global__ void claim(int *owner) {
    *owner = threadIdx.x; // FAULT: between lanes
}

int main() {
    claim<<<1, 32>>>(zeroed(1));
    cudaDeviceSynchronize();
}
