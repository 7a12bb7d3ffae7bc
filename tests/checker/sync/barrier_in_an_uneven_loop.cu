// Some threads make one more turn than the rest.
#include "../Inputs/buffers.h"

__global__ void stride(const int *in, int *out, int n) {
    int sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        sum += in[i];
        __syncthreads(); // FAULT
    }
    out[threadIdx.x] = sum;
}

int main() {
    stride<<<1, 64>>>(zeroed(100), zeroed(64), 100);
    cudaDeviceSynchronize();
}
