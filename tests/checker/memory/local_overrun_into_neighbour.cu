// A thread's array is overrun where another lies in its stack.
#include "../Inputs/buffers.h"

__global__ void count(const int *keys, int *out, int last) {
    int first[4] = {}, second[4] = {};
    first[keys[0] + last] = 1;  // FAULT: offset 16 of a 16-byte local array
    second[keys[1] + last] = 1; // FAULT: offset 16 of a 16-byte local array
    out[0] = first[keys[2]] + second[keys[3]];
}

int main() {
    count<<<1, 1>>>(zeroed(4), zeroed(1), 4);
    cudaDeviceSynchronize();
}
