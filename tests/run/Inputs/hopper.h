// Hopper's instructions by short names. They are macros where a report should name the caller's line.
#pragma once

#include <cstdint>

#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")
#define SHARED(pointer) "r"(uint32_t(__cvta_generic_to_shared(pointer)))

#define FENCE_PROXIES() PTX("fence.proxy.async;")
#define INIT_BARRIER(barrier, count)                                                               \
    PTX("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;", SHARED(&barrier), "r"(count))
#define EXPECT_BYTES(barrier, bytes)                                                               \
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", SHARED(&barrier), "r"(int(bytes)))
#define AWAIT_PHASE(barrier, parity)                                                               \
    PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1;"  \
        " @!p bra AGAIN; }",                                                                       \
        SHARED(&barrier), "r"(parity))

#define WITH_BARRIER ".mbarrier::complete_tx::bytes"
#define LOAD_IN_BULK(to, from, bytes, barrier)                                                     \
    PTX("cp.async.bulk.shared::cluster.global" WITH_BARRIER " [%0], [%1], %2, [%3];", SHARED(to),  \
        "l"(from), "r"(int(bytes)), SHARED(&barrier))
#define STORE_IN_BULK(to, from, bytes)                                                             \
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), SHARED(from),      \
        "r"(int(bytes)))
#define AWAIT_STORES() PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;")

#define FENCE_PRODUCTS() PTX("wgmma.fence.sync.aligned;")
#define AWAIT_PRODUCTS() PTX("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;")

inline __device__ uint32_t in_block(const void *shared, int rank) {
    uint32_t address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : SHARED(shared), "r"(rank));
    return address;
}

// `mode` is 0 for no swizzle, and 1, 2 or 3 for one of 128, 64 or 32 bytes.
inline __device__ uint64_t describe(const void *matrix, uint64_t leading, uint64_t stride,
                                    uint64_t mode = 0) {
    return __cvta_generic_to_shared(matrix) / 16 | leading / 16 << 16 | stride / 16 << 32 |
           mode << 62;
}

// Where a swizzle over rows of `width` bytes puts the byte at `offset`.
inline __host__ __device__ int swizzled(int offset, int width) {
    return offset ^ (offset >> 3 & (width - 16));
}
