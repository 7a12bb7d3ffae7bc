// The full mask is used where only some lanes go.
#include "../Inputs/buffers.h"

__global__ void waits_elsewhere(int *out) {
    int t = threadIdx.x, value = t;
    if (t < 16) value = __shfl_xor_sync(0xffffffff, value, 1); // FAULT: names lane 16
    __syncthreads();
    out[t] = value;
}

__global__ void goes_on(int *out) {
    int t = threadIdx.x;
    if (t < 8) out[t + 32] = __ballot_sync(0xffffffff, t % 2); // FAULT: names lane 8
    out[t] = t;
}

int main() {
    waits_elsewhere<<<1, 32>>>(zeroed(32));
    goes_on<<<1, 32>>>(zeroed(40));
    cudaDeviceSynchronize();
}
