// One shared array is overrun where another would follow it.
#include "../Inputs/buffers.h"

__global__ void pair(int *out) {
    __shared__ int left[32], right[32];
    int t = threadIdx.x;
    left[t] = right[t] = t;
    __syncthreads();
    int next = left[t + 1]; // FAULT: 128-byte variable `left`, just past its end
    out[t] = next + right[31 - t];
}

int main() {
    pair<<<1, 32>>>(zeroed(32));
    cudaDeviceSynchronize();
}
