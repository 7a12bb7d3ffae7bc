// Two blocks share one byte, and the rest of its word is no race.
#include "../Inputs/buffers.h"

__global__ void label(char *text) {
    text[blockIdx.x * 5 + threadIdx.x] = 'a' + blockIdx.x; // FAULT: offset 5 of
}

int main() {
    label<<<2, 6>>>(zeroed<char>(11));
    cudaDeviceSynchronize();
}
