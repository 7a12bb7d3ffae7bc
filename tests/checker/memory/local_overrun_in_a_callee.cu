// The array is in the frame of a function that is not inlined.
#include "../Inputs/buffers.h"

__noinline__ __device__ int square(int index) {
    int squares[3];
    for (int i = 0; i < 3; i++) squares[i] = i * i + index;
    return squares[index]; // FAULT: 12-byte local array
}

__global__ void call(int *out) { out[threadIdx.x] = square(threadIdx.x); }

int main() {
    call<<<1, 4>>>(zeroed(4));
    cudaDeviceSynchronize();
}
