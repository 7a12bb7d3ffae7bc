// The writer fences before its flag, and the reader does not after it. A lock has the same flaw.
#include "../Inputs/buffers.h"

template <bool fences> __global__ void pass(int *data, volatile int *flag) {
    if (blockIdx.x == 0) {
        data[0] = 1;
        __threadfence();
        *flag = 1;
        return;
    }
    while (!*flag) {
    }
    if (fences) __threadfence();
    if (fences) data[1] = data[0];
    if (!fences) data[1] = data[0]; // FAULT: the reader lacks __threadfence()
}

__global__ void count(int *counter, int *lock) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    ++*counter; // FAULT: the reader lacks
    __threadfence();
    atomicExch(lock, 0);
}

int main() {
    pass<false><<<2, 1>>>(zeroed(2), zeroed(1));
    pass<true><<<2, 1>>>(zeroed(2), zeroed(1));
    count<<<4, 1>>>(zeroed(1), zeroed(1));
    cudaDeviceSynchronize();
}
