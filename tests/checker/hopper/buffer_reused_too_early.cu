// Shared memory is written while a store may still read it, and filled while it is read.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

__global__ void store_twice(int *out) {
    __shared__ alignas(16) int4 tile;
    tile = {1, 2, 3, 4};
    FENCE_PROXIES();
    STORE_IN_BULK(out, &tile, sizeof tile);
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
    tile.x = 5;
    FENCE_PROXIES();
    STORE_IN_BULK(out + 4, &tile, sizeof tile);
    tile.x = 6; // FAULT: a bulk copy may still be reading
    AWAIT_STORES();
}

// Nothing tells the first thread that the others have read the tile.
__global__ void refill(const int *in, int *out) {
    __shared__ alignas(16) int tile[64];
    __shared__ uint64_t filled;
    if (threadIdx.x == 0) INIT_BARRIER(filled, 2);
    __syncthreads();
    if (threadIdx.x == 0) {
        EXPECT_BYTES(filled, sizeof tile);
        LOAD_IN_BULK(tile, in, sizeof tile, filled);
        EXPECT_BYTES(filled, 0);
    }
    AWAIT_PHASE(filled, 0);
    if (threadIdx.x >= 32) out[threadIdx.x] = tile[threadIdx.x]; // FAULT
    if (threadIdx.x == 0) {
        EXPECT_BYTES(filled, sizeof tile);
        LOAD_IN_BULK(tile, in, sizeof tile, filled); // FAULT
    }
    __syncthreads();
    if (threadIdx.x == 0) EXPECT_BYTES(filled, 0);
    AWAIT_PHASE(filled, 1);
}

int main() {
    store_twice<<<1, 1>>>(zeroed(8));
    refill<<<1, 64>>>(zeroed(64), zeroed(64));
    cudaDeviceSynchronize();
}
