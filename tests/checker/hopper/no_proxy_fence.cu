// A barrier orders the threads' writes, but not for the copy that reads them.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

template <bool fences> __global__ void store(int *out) {
    __shared__ alignas(16) int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    if (fences) FENCE_PROXIES();
    __syncthreads();
    if (threadIdx.x >= 32) return;
    if (fences) STORE_IN_BULK(out, tile, sizeof tile);
    if (!fences) STORE_IN_BULK(out, tile, sizeof tile); // FAULT: no proxy fence
    AWAIT_STORES();
}

int main() {
    store<false><<<1, 64>>>(zeroed(64));
    store<true><<<1, 64>>>(zeroed(64));
    cudaDeviceSynchronize();
}
