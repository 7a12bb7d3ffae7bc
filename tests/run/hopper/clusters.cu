// Clusters: their shapes and registers, their barrier, and each other's shared memory.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
// PROBES: what the runtime refuses
#include "../Inputs/expect.h"
#include "../Inputs/hopper.h"
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void places(dim3 shape, int *visits) {
    cg::cluster_group cluster = cg::this_cluster();
    dim3 within(blockIdx.x % shape.x, blockIdx.y % shape.y, blockIdx.z % shape.z);
    EXPECT(cluster.block_rank(), (within.z * shape.y + within.y) * shape.x + within.x);
    EXPECT(cluster.num_blocks(), shape.x * shape.y * shape.z);
    EXPECT(cluster.block_index().y, within.y);
    EXPECT(cluster.dim_blocks().z, shape.z);
    EXPECT(__clusterIdx().x, blockIdx.x / shape.x);
    EXPECT(__clusterIdx().z, blockIdx.z / shape.z);
    EXPECT(__clusterGridDimInClusters().y, gridDim.y / shape.y);
    EXPECT(__clusterDimIsSpecified(), unsigned(cluster.num_blocks() > 1));
    atomicAdd(visits + (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, 1);
}

// Each block passes its values to the next, round after round, and all count in the first.
__global__ void __cluster_dims__(4) ring(int rounds) {
    __shared__ int values[64], total;
    cg::cluster_group cluster = cg::this_cluster();
    int rank = cluster.block_rank(), mine = 100 * rank + threadIdx.x;
    int *next = cluster.map_shared_rank(values, (rank + 1) % 4);
    EXPECT(cluster.query_shared_rank(next), (rank + 1) % 4);
    EXPECT(__isClusterShared(next), 1);
    if (threadIdx.x == 0) total = 0;
    for (int round = 0; round < rounds; round++) {
        cluster.sync();
        next[threadIdx.x] = mine;
        cluster.barrier_wait(cluster.barrier_arrive());
        mine = values[threadIdx.x];
        atomicAdd(cluster.map_shared_rank(&total, 0), 1);
    }
    cluster.sync();
    EXPECT(mine, 100 * ((rank + 3 * rounds) % 4) + int(threadIdx.x));
    EXPECT(*cluster.map_shared_rank(&total, 0), 4 * 64 * rounds);
    cluster.sync();
}

// A store, a reduction and a copy go to the other block, and tell its barrier.
__global__ void __cluster_dims__(2) messages() {
    __shared__ alignas(16) int inbox[12], outbox[4];
    __shared__ uint64_t received, answered;
    int rank = __clusterRelativeBlockRank(), other = 1 - rank;
    INIT_BARRIER(received, 1);
    INIT_BARRIER(answered, 1);
    for (int i = 0; i < 4; i++) outbox[i] = 10 * rank + i, inbox[4 + i] = 1000;
    FENCE_PROXIES();
    cg::this_cluster().sync();
    uint32_t to = in_block(inbox, other), barrier = in_block(&received, other);
    PTX("st.async.weak.shared::cluster" WITH_BARRIER ".v4.b32 [%0], {%1, 2, 3, 4}, [%2];", "r"(to),
        "r"(rank), "r"(barrier));
    PTX("red.async.relaxed.cluster.shared::cluster" WITH_BARRIER ".add.u32 [%0], %1, [%2];",
        "r"(to + 16), "r"(rank + 5), "r"(barrier));
    PTX("cp.async.bulk.shared::cluster.shared::cta" WITH_BARRIER " [%0], [%1], 16, [%2];",
        "r"(to + 32), SHARED(outbox), "r"(barrier));
    EXPECT_BYTES(received, 16 + 4 + 16);
    AWAIT_PHASE(received, 0);
    EXPECT(inbox[0], other);
    EXPECT(inbox[3], 4);
    EXPECT(inbox[4], 1005 + other);
    EXPECT(inbox[11], 10 * other + 3);
    PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];",
        "r"(in_block(&answered, other)));
    AWAIT_PHASE(answered, 0);
    cg::this_cluster().sync();
}

__global__ void __cluster_dims__(4) multicast(const int *source) {
    __shared__ alignas(16) int tile[8];
    __shared__ uint64_t filled;
    constexpr uint16_t receivers = 0b1101;
    int rank = __clusterRelativeBlockRank();
    bool receives = receivers >> rank & 1;
    tile[7] = -1;
    INIT_BARRIER(filled, 1);
    EXPECT_BYTES(filled, receives ? sizeof tile : 0);
    cg::this_cluster().sync();
    if (rank == 2) {
        PTX("cp.async.bulk.shared::cluster.global" WITH_BARRIER
            ".multicast::cluster [%0], [%1], 32, [%2], %3;",
            SHARED(tile), "l"(source), SHARED(&filled), "h"(receivers));
    }
    AWAIT_PHASE(filled, 0);
    cg::this_cluster().sync();
    EXPECT(tile[7], receives ? source[7] : -1);
}

struct Configuration : cudaLaunchConfig_t {
    cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};

    Configuration(dim3 grid, dim3 shape) : cudaLaunchConfig_t{grid, 32, 0, 0, &attribute, 1} {
        attribute.val.clusterDim = {shape.x, shape.y, shape.z};
    }
};

bool launch_places(dim3 grid, dim3 shape, int *visits) {
    Configuration configuration(grid, shape);
    cudaError_t status = cudaLaunchKernelEx(&configuration, places, shape, visits);
    cudaGetLastError();
    return status == cudaSuccess;
}

int main() {
    int *visits = managed<int>(96);
    for (int i = 0; i < 96; i++) visits[i] = 0;
    places<<<dim3(4, 6, 4), 32>>>(1, visits);
    for (dim3 shape : {dim3(2, 2, 2), dim3(1, 3, 2), dim3(4, 1, 1)}) {
        if (!launch_places({4, 6, 4}, shape, visits)) return 1;
    }
    wait_for_kernels();
    for (int i = 0; i < 96; i++) EXPECT(visits[i], 4 * 32);
    EXPECT(launch_places(6, 4, visits), false);
    EXPECT(launch_places(16, 16, visits), false);
    ring<<<6, 64>>>(1);
    EXPECT(cudaGetLastError() != cudaSuccess, true);

    Configuration pairs(8, 2);
    int clusters = 0, size = 0;
    CHECK(cudaOccupancyMaxActiveClusters(&clusters, places, &pairs));
    CHECK(cudaOccupancyMaxPotentialClusterSize(&size, places, &pairs));
    EXPECT(clusters > 0, true);
    EXPECT(size, 8);
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, ring));
    EXPECT(attributes.requiredClusterWidth, 4);

    for (int rounds : {1, 6, 51}) ring<<<12, 64>>>(rounds);
    messages<<<6, 1>>>();
    multicast<<<8, 1>>>(visits);
    return finish();
}
