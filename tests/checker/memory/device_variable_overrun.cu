// A report names the variable, and the caller of an inlined function.
#include "../Inputs/buffers.h"

__device__ int table[10];

__device__ int look_up(int index) {
    return table[index]; // FAULT: 40-byte variable `table`
}

__global__ void gather(int *out) { out[threadIdx.x] = look_up(threadIdx.x); }

// CHECK: in kernel gather(int*), block (0,0,0), thread (10,0,0)
// CHECK: inlined at
// CHECK-NEXT: __global__ void gather
// CHECK: (6 times)

int main() {
    gather<<<1, 16>>>(zeroed(16));
    cudaDeviceSynchronize();
}
