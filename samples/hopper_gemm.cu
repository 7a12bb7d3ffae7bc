// C = A * B' in the way of a Hopper card. One thread asks for tiles, which the card copies into
// shared memory by itself, and four warps multiply them there with `wgmma`. Neither has any effect
// until it is waited for, so copies run ahead of the products, through a ring of stages.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "check.h"
#include <cstdint>
#include <cudaTypedefs.h>
#include <cuda_fp16.h>

// A block makes one tile of C. Both A and B have k along their rows.
constexpr int tile_m = 64;
constexpr int tile_n = 32;
constexpr int tile_k = 64;
constexpr int stages = 3;

// The swizzle permutes the pieces of each row of 128 bytes, in a pattern that repeats after 1,024.
struct alignas(1024) Stage {
    __half a[tile_m][tile_k];
    __half b[tile_n][tile_k];
};

__device__ uint32_t in_shared(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ void copy_tile(void *tile, const CUtensorMap &map, int k, int row, uint64_t &barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(in_shared(tile)),
                 "l"(&map), "r"(k), "r"(row), "r"(in_shared(&barrier))
                 : "memory");
}

// A barrier's phase ends when its one arrival has come, and so have the bytes that it announced.
__device__ void arrive_and_expect(uint64_t &barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(in_shared(&barrier)),
                 "r"(bytes)
                 : "memory");
}

__device__ void wait_for_phase(uint64_t &barrier, int phase) {
    uint32_t has_ended = 0;
    while (has_ended == 0) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                     " selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_ended)
                     : "r"(in_shared(&barrier)), "r"(phase % 2)
                     : "memory");
    }
}

// Tells `wgmma` where a matrix starts, how far apart its groups of eight rows are, and its swizzle.
__device__ uint64_t describe(const __half *start) {
    constexpr uint64_t eight_rows = sizeof(__half) * 8 * tile_k;
    constexpr uint64_t swizzle_of_128_bytes = 1;
    return in_shared(start) / 16 | (eight_rows / 16) << 32 | swizzle_of_128_bytes << 62;
}

// Starts d += a * b', over 16 values of k.
__device__ void start_product(float (&d)[16], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15},"
                 " %16, %17, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]),
                   "+f"(d[6]), "+f"(d[7]), "+f"(d[8]), "+f"(d[9]), "+f"(d[10]), "+f"(d[11]),
                   "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15])
                 : "l"(a), "l"(b));
}

__device__ void wait_for_products(float (&d)[16]) {
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    // The compiler must not use the sums before this point either.
    for (float &sum : d) asm volatile("" : "+f"(sum));
}

__global__ void multiply(const __grid_constant__ CUtensorMap a,
                         const __grid_constant__ CUtensorMap b, float *c, int3 size) {
    __shared__ Stage ring[stages];
    __shared__ uint64_t filled[stages];
    const int top = blockIdx.y * tile_m;
    const int left = blockIdx.x * tile_n;
    const int steps = (size.z + tile_k - 1) / tile_k;

    // What hangs over the edge of a matrix arrives as zeros.
    const auto fetch = [&](int step) {
        const int stage = step % stages;
        arrive_and_expect(filled[stage], sizeof(Stage));
        copy_tile(ring[stage].a, a, step * tile_k, top, filled[stage]);
        copy_tile(ring[stage].b, b, step * tile_k, left, filled[stage]);
    };
    if (threadIdx.x == 0) {
        for (uint64_t &barrier : filled) {
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(in_shared(&barrier)) : "memory");
        }
        // Copies see memory through a path of their own, which needs a fence.
        asm volatile("fence.proxy.async;" ::: "memory");
        for (int step = 0; step < min(stages, steps); step++) fetch(step);
    }
    __syncthreads();

    float sums[16] = {};
    for (int step = 0; step < steps; step++) {
        const Stage &stage = ring[step % stages];
        wait_for_phase(filled[step % stages], step / stages);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < tile_k; k += 16) {
            start_product(sums, describe(&stage.a[0][k]), describe(&stage.b[0][k]));
        }
        wait_for_products(sums);
        // Every warp is done with the stage, so it may be filled again.
        __syncthreads();
        if (threadIdx.x == 0 && step + stages < steps) fetch(step + stages);
    }

    // A warp holds 16 rows. Of each 8 x 8 piece, a thread holds two neighbours in a row.
    const int warp = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int row = top + 16 * warp + 8 * (i / 2 % 2) + lane / 4;
        const int column = left + 8 * (i / 4) + 2 * (lane % 4) + i % 2;
        if (row < size.x && column < size.y) c[row * size.y + column] = sums[i];
    }
}

// A tensor map tells the card a matrix's shape, and the shape of the tiles to cut from it.
CUtensorMap map_tiles(__half *matrix, cuuint64_t rows, cuuint64_t k, cuuint32_t rows_in_tile) {
    void *function = nullptr;
    CHECK_CUDA(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                                cudaEnableDefault));
    const cuuint64_t sizes[] = {k, rows};
    const cuuint64_t row_bytes = k * sizeof(__half);
    const cuuint32_t tile[] = {tile_k, rows_in_tile};
    const cuuint32_t steps[] = {1, 1};
    CUtensorMap map;
    const CUresult status = reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function)(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &row_bytes, tile, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    CHECK_CUDA(status == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
    return map;
}

int main() {
    const int m = 150;
    const int n = 100;
    const int k = 296;
    __half *a = nullptr;
    __half *b = nullptr;
    float *c = nullptr;
    CHECK_CUDA(cudaMallocManaged(&a, sizeof(__half) * m * k));
    CHECK_CUDA(cudaMallocManaged(&b, sizeof(__half) * n * k));
    CHECK_CUDA(cudaMallocManaged(&c, sizeof(float) * m * n));

    // Small integers keep every sum exact, so the results can be compared for equality.
    for (int i = 0; i < m * k; i++) a[i] = i % 7 - 3;
    for (int i = 0; i < n * k; i++) b[i] = i % 11 - 5;

    const dim3 grid((n + tile_n - 1) / tile_n, (m + tile_m - 1) / tile_m);
    multiply<<<grid, 128>>>(map_tiles(a, m, k, tile_m), map_tiles(b, n, k, tile_n), c, {m, n, k});
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());

    int mismatches = 0;
    for (int at = 0; at < m * n; at++) {
        const __half *row = a + at / n * k;
        const __half *column = b + at % n * k;
        float expected = 0.0f;
        for (int i = 0; i < k; i++) expected += __half2float(row[i]) * __half2float(column[i]);
        if (c[at] != expected) mismatches++;
    }
    std::printf("multiplied %d x %d by %d x %d with tensor copies and wgmma\n", m, k, k, n);
    CHECK_CUDA(cudaFree(a));
    CHECK_CUDA(cudaFree(b));
    CHECK_CUDA(cudaFree(c));
    return verdict(mismatches);
}
