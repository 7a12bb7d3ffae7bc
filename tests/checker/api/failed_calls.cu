// Calls that fail. A query that is not ready is no failure.
#include "../Inputs/buffers.h"

int main() {
    int *device = zeroed(4), host[4] = {};
    cudaMemcpy(host, device, sizeof host, cudaMemcpyHostToDevice); // FAULT: the destination is not
    cudaMemcpy(device, host, sizeof host, cudaMemcpyDeviceToHost); // FAULT: the source is not
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    cudaMalloc(&device, 1ull << 50); // FAULT: cudaMalloc fails with cudaErrorMemoryAllocation
    cudaSetDevice(7);                // FAULT: cudaSetDevice fails
    while (cudaStreamQuery(0) == cudaErrorNotReady) {
    }
}
