// Thread block clusters, from sm_90 on.
#pragma once

#define CLEAVE_CLUSTER_NUMBER(name, special_register)                                              \
    CLEAVE_DEVICE unsigned name() {                                                                \
        unsigned value;                                                                            \
        asm("mov.u32 %0, %%" special_register ";" : "=r"(value));                                  \
        return value;                                                                              \
    }

#define CLEAVE_CLUSTER_SHAPE(name, special_register)                                               \
    CLEAVE_DEVICE dim3 name() {                                                                    \
        unsigned x, y, z;                                                                          \
        asm("mov.u32 %0, %%" special_register ".x;" : "=r"(x));                                    \
        asm("mov.u32 %0, %%" special_register ".y;" : "=r"(y));                                    \
        asm("mov.u32 %0, %%" special_register ".z;" : "=r"(z));                                    \
        return dim3(x, y, z);                                                                      \
    }

CLEAVE_CLUSTER_NUMBER(__clusterRelativeBlockRank, "cluster_ctarank");
CLEAVE_CLUSTER_NUMBER(__clusterSizeInBlocks, "cluster_nctarank");
CLEAVE_CLUSTER_SHAPE(__clusterRelativeBlockIdx, "cluster_ctaid");
CLEAVE_CLUSTER_SHAPE(__clusterDim, "cluster_nctaid");
CLEAVE_CLUSTER_SHAPE(__clusterIdx, "clusterid");
CLEAVE_CLUSTER_SHAPE(__clusterGridDimInClusters, "nclusterid");

CLEAVE_DEVICE unsigned __clusterDimIsSpecified() {
    unsigned result;
    asm("{ .reg .pred p; mov.pred p, %%is_explicit_cluster; selp.u32 %0, 1, 0, p; }"
        : "=r"(result));
    return result;
}

CLEAVE_DEVICE unsigned __isCtaShared(const void *ptr) { return __isShared(ptr); }

CLEAVE_DEVICE unsigned __isClusterShared(const void *ptr) {
    unsigned result;
    asm("{ .reg .pred p; isspacep.shared::cluster p, %1; selp.u32 %0, 1, 0, p; }"
        : "=r"(result)
        : "l"(ptr));
    return result;
}

CLEAVE_DEVICE void *__cluster_map_shared_rank(const void *ptr, unsigned rank) {
    void *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(ptr), "r"(rank));
    return mapped;
}

CLEAVE_DEVICE unsigned __cluster_query_shared_rank(const void *ptr) {
    unsigned rank;
    asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(ptr));
    return rank;
}

CLEAVE_DEVICE uint2 __cluster_map_shared_multicast(const void *ptr, unsigned blocks) {
    return {unsigned(__cvta_generic_to_shared(ptr)), blocks};
}

CLEAVE_PTX_STATEMENT(__cluster_barrier_arrive, "barrier.cluster.arrive;");
CLEAVE_PTX_STATEMENT(__cluster_barrier_arrive_relaxed, "barrier.cluster.arrive.relaxed;");
CLEAVE_PTX_STATEMENT(__cluster_barrier_wait, "barrier.cluster.wait;");
CLEAVE_PTX_STATEMENT(__threadfence_cluster, "fence.sc.cluster;");
