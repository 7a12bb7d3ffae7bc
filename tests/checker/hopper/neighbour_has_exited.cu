// A block reads its neighbour's shared memory, and nothing keeps the neighbour alive.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

#include <cooperative_groups.h>

template <bool stays> __global__ void __cluster_dims__(2) swap(int *out) {
    __shared__ int value;
    auto cluster = cooperative_groups::this_cluster();
    int *other = cluster.map_shared_rank(&value, 1 - cluster.block_rank());
    value = blockIdx.x;
    cluster.sync();
    if (stays) out[blockIdx.x] = *other;
    if (stays) cluster.sync();
    if (!stays) out[blockIdx.x] = *other; // FAULT: has exited
}

int main() {
    swap<false><<<2, 1>>>(zeroed(2));
    swap<true><<<2, 1>>>(zeroed(2));
    cudaDeviceSynchronize();
}
