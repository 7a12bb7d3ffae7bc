// The device's own heap is checked as well.
#include "../Inputs/buffers.h"

__global__ void misuse(int **slot, int past) {
    int *block = *slot = static_cast<int *>(malloc(12));
    static_cast<volatile int *>(block)[past] = 1; // FAULT: 12-byte block of the device heap
    free(block);
}

__global__ void free_again(int **slot) {
    free(*slot); // FAULT: double free
}

int main() {
    int **slot = zeroed<int *>(1);
    misuse<<<1, 1>>>(slot, 3);
    free_again<<<1, 1>>>(slot);
    cudaDeviceSynchronize();
}
