// A copy on the device does not make unwritten bytes written.
#include "../Inputs/buffers.h"

__global__ void copy(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x]; // FAULT: offset 124
}

int main() {
    int *first = unwritten(32), *second = zeroed(32), host[32];
    cudaMemset(first, 0, 31 * sizeof(int));
    cudaMemcpy(second, first, sizeof host, cudaMemcpyDeviceToDevice);
    copy<<<1, 32>>>(second, zeroed(32));
    cudaMemcpy(host, unwritten(32), sizeof host, cudaMemcpyDeviceToHost); // FAULT: copy of 128
    cudaDeviceSynchronize();
}
