// A first guess is harmless only before an atomic on its own word, and an overwrite only after a flag that follows the read.
#include "../Inputs/buffers.h"

__global__ void watch(int *count, int *best) {
    int seen = *count; // FAULT
    atomicMax(best, seen);
    atomicAdd(count, 1);
}

__global__ void raise(int *best) {
    int *mine = best + threadIdx.x % 2, value = blockIdx.x;
    if (*mine < value) atomicMax(mine, value);
}

// The first block reads what the second overwrites.
template <bool tells_first> __global__ void in_place(int *data, volatile int *flag, int *out) {
    if (blockIdx.x == 0) {
        if (tells_first && threadIdx.x == 0) *flag = 1;
        __syncthreads();
        if (tells_first) out[threadIdx.x] = data[threadIdx.x]; // FAULT
        if (!tells_first) out[threadIdx.x] = data[threadIdx.x];
        __syncthreads();
        if (!tells_first && threadIdx.x == 0) *flag = 1;
    } else {
        while (!*flag) {
        }
        data[threadIdx.x] = 1;
    }
}

int main() {
    watch<<<4, 1>>>(zeroed(1), zeroed(1));
    raise<<<4, 64>>>(zeroed(2));
    in_place<true><<<2, 64>>>(zeroed(64), zeroed(1), zeroed(64));
    in_place<false><<<2, 64>>>(zeroed(64), zeroed(1), zeroed(64));
    cudaDeviceSynchronize();
}
