// A kernel's input is still arriving, and its output is fetched early.
#include "../Inputs/buffers.h"

__global__ void twice(const int *in, int *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

int main() {
    int *in = zeroed(32), *out = zeroed(32), *host;
    cudaMallocHost(&host, 256);
    cudaStream_t copies, kernels;
    cudaStreamCreate(&copies);
    cudaStreamCreate(&kernels);
    cudaMemcpyAsync(in, host, 128, cudaMemcpyHostToDevice, copies); // FAULT: write by a copy
    twice<<<1, 32, 0, kernels>>>(in, out);
    cudaMemcpyAsync(host + 32, out, 128, cudaMemcpyDeviceToHost, copies); // FAULT: read by a copy
    cudaDeviceSynchronize();
}
