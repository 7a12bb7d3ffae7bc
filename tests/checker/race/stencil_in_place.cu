// Each block overwrites what its neighbour reads.
#include "../Inputs/buffers.h"

__global__ void smooth(float *data) {
    int i = blockIdx.x * 64 + threadIdx.x;
    float right = data[i + 1]; // FAULT: between blocks
    __syncthreads();
    data[i] = right + 1; // FAULT
}

int main() {
    smooth<<<4, 64>>>(zeroed<float>(257));
    cudaDeviceSynchronize();
}
