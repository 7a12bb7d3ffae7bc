// Doubles are placed after an odd number of ints.
#include "../Inputs/buffers.h"

__global__ void carve(double *out, int ints) {
    extern __shared__ int pool[];
    volatile double *values = reinterpret_cast<double *>(pool + ints);
    values[threadIdx.x] = *out; // FAULT: misaligned write of 8 bytes in shared memory
}

int main() {
    carve<<<1, 2, 64>>>(zeroed<double>(1), 3);
    cudaDeviceSynchronize();
}
