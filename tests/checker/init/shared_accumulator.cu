// A block's counter is never set to zero.
#include "../Inputs/buffers.h"

__global__ void count(int *out) {
    __shared__ int total;
    atomicAdd(&total, 1); // FAULT: shared memory that nothing wrote
    __syncthreads();
    if (threadIdx.x == 0) *out = total;
}

int main() {
    count<<<1, 64>>>(zeroed(1));
    cudaDeviceSynchronize();
}
