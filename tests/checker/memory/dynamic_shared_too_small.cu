// The launch gives a count of elements where bytes are wanted.
#include "../Inputs/buffers.h"

__global__ void stage(int *out) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = threadIdx.x; // FAULT: 64 bytes of dynamic shared memory
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x % 8];
}

int main() {
    stage<<<1, 64, 64>>>(zeroed(64));
    cudaDeviceSynchronize();
}
