// An aligned word starts inside an allocation and ends outside it.
#include "../Inputs/buffers.h"

__global__ void clear(int *words) {
    words[threadIdx.x] = 0; // FAULT: overruns its end by 1 byte
}

int main() {
    clear<<<1, 4>>>(reinterpret_cast<int *>(zeroed<char>(15)));
    cudaDeviceSynchronize();
}
