// A stencil reads the element before its input.
#include "../Inputs/buffers.h"

__global__ void difference(const int *in, int *out) {
    int t = threadIdx.x;
    out[t] = in[t] - in[t - 1]; // FAULT: offset -4 of a 256-byte allocation, 4 bytes before
}

int main() {
    difference<<<1, 64>>>(zeroed(64), zeroed(64));
    cudaDeviceSynchronize();
}
