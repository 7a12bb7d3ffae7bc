// `make bench-blas`: matrix products that are tuned for a GPU, against OpenBLAS's SGEMM on the same
// cores. Each time is the least of several runs, which take turns.
// FLAGS: -lopenblas -gencode arch=compute_90a,code=sm_90a
#include <random>
#include <vector>

#include <cblas.h>

#include "../sass/tuned.cu"
#include "seconds.h"

#define main run_sample
#include "../../../samples/hopper_gemm.cu"
#undef main

constexpr int SIDE = 1024, SIZE = SIDE * SIDE;

// Eight warps each keep 64 x 32 sums, and take their fragments from shared memory.
__global__ void __launch_bounds__(256) wmma_gemm(const half *a, const half *b, float *c, int n) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half left[128][40], right[32][136];
    const int t = threadIdx.x, y = t / 128 * 64, x = t / 32 % 4 * 32;
    fragment<accumulator, 16, 16, 16, float> sums[4][2];
    fragment<matrix_a, 16, 16, 16, half, row_major> p;
    fragment<matrix_b, 16, 16, 16, half, row_major> q[2];
    for (int i = 0; i < 8; i++) fill_fragment(sums[i / 2][i % 2], 0);
    a += blockIdx.y * 128 * n, b += blockIdx.x * 128;
    for (int k = 0; k < n; k += 32) {
        for (int i = t; i < 512; i += 256) {
            *(int4 *)&left[i / 4][i % 4 * 8] = *(const int4 *)&a[i / 4 * n + k + i % 4 * 8];
            *(int4 *)&right[i / 16][i % 16 * 8] = *(const int4 *)&b[(k + i / 16) * n + i % 16 * 8];
        }
        __syncthreads();
        for (int step = 0; step < 32; step += 16) {
            for (int j = 0; j < 2; j++) load_matrix_sync(q[j], &right[step][x + 16 * j], 136);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                load_matrix_sync(p, &left[y + 16 * i][step], 40);
                for (int j = 0; j < 2; j++) mma_sync(sums[i][j], p, q[j], sums[i][j]);
            }
        }
        __syncthreads();
    }
    c += (blockIdx.y * 128 + y) * n + blockIdx.x * 128 + x;
#pragma unroll
    for (int i = 0; i < 8; i++)
        store_matrix_sync(c + i / 2 * 16 * n + i % 2 * 16, sums[i / 2][i % 2], n, mem_row_major);
}

// A warp has one tile, and takes its fragments from global memory.
__global__ void plain_wmma_gemm(const half *a, const half *b, float *c, int n) {
    using namespace nvcuda::wmma;
    const int y = (blockIdx.y * 4 + threadIdx.y) * 16, x = (blockIdx.x * 4 + threadIdx.x / 32) * 16;
    fragment<accumulator, 16, 16, 16, float> sum;
    fragment<matrix_a, 16, 16, 16, half, row_major> p;
    fragment<matrix_b, 16, 16, 16, half, col_major> q;
    fill_fragment(sum, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(p, a + y * n + k, n);
        load_matrix_sync(q, b + x * n + k, n);
        mma_sync(sum, p, q, sum);
    }
    store_matrix_sync(c + y * n + x, sum, n, mem_row_major);
}

template <class T, class Launch>
void compare(const char *name, CBLAS_TRANSPOSE second, Launch launch) {
    T *input;
    float *result;
    std::vector<float> numbers(2 * SIZE), expected(SIZE);
    std::minstd_rand engine;
    if (cudaMallocManaged(&input, 2 * SIZE * sizeof(T))) exit(1);
    if (cudaMallocManaged(&result, SIZE * sizeof(float))) exit(1);
    for (int i = 0; i < 2 * SIZE; i++) input[i] = numbers[i] = float(engine() % 9) - 4;
    double own = INFINITY, peer = INFINITY;
    for (int round = 0; round < 8; round++) {
        own = std::min(own, seconds([&] {
                           launch(input, input + SIZE, result);
                           if (cudaDeviceSynchronize()) exit(1);
                       }));
        peer = std::min(peer, seconds([&] {
                            cblas_sgemm(CblasRowMajor, CblasNoTrans, second, SIDE, SIDE, SIDE, 1,
                                        &numbers[0], SIDE, &numbers[SIZE], SIDE, 0, expected.data(),
                                        SIDE);
                        }));
    }
    // Sums of small integers are exact in any order.
    if (!std::equal(expected.begin(), expected.end(), result)) puts("the results differ"), exit(1);
    const double operations = 2e-9 * SIZE * SIDE;
    printf("| %s | %.0f | %.0f | %.2f |\n", name, operations / own, operations / peer, peer / own);
}

template <class T>
void compare(const char *name, void (*kernel)(const T *, const T *, float *, int), int tile,
             dim3 block, CBLAS_TRANSPOSE second) {
    compare<T>(name, second, [&](T *a, T *b, float *c) {
        kernel<<<dim3(SIDE / tile, SIDE / tile), block>>>(a, b, c, SIDE);
    });
}

int main() {
    puts("| Kernel | GFLOP/s | OpenBLAS | Ratio |\n|---|--:|--:|--:|");
    compare("register-tiled SGEMM", sgemm, 128, 256, CblasNoTrans);
    compare("`mma`, with `ldmatrix` and `cp.async`", tensor_core_gemm, 128, 256, CblasTrans);
    compare("`wmma`, from shared memory", wmma_gemm, 128, 256, CblasNoTrans);
    compare("`wmma`, from global memory", plain_wmma_gemm, 64, dim3(128, 4), CblasTrans);
    compare<half>("`wgmma`, with tensor copies", CblasTrans, [](half *a, half *b, float *c) {
        multiply<<<dim3(SIDE / tile_n, SIDE / tile_m), 128>>>(map_tiles(a, SIDE, SIDE, tile_m),
                                                              map_tiles(b, SIDE, SIDE, tile_n), c,
                                                              {SIDE, SIDE, SIDE});
    });
}
