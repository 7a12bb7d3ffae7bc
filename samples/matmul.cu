// C = A * B for square matrices. Each block computes one tile of C, and stages the tiles of A and
// B that it needs in shared memory, so that it reads each of their elements from global memory once.
#include "check.h"

template <int Tile> __global__ void multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[Tile][Tile];
    __shared__ float b_tile[Tile][Tile];
    const int x = threadIdx.x;
    const int y = threadIdx.y;
    const int row = blockIdx.y * Tile + y;
    const int column = blockIdx.x * Tile + x;

    float sum = 0.0f;
    for (int start = 0; start < n; start += Tile) {
        // Tiles that hang over the edge are padded with zeros.
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < Tile; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

int main() {
    constexpr int tile = 16;
    const int n = 150;
    float *a = nullptr;
    float *b = nullptr;
    float *c = nullptr;
    CHECK_CUDA(cudaMallocManaged(&a, sizeof(float) * n * n));
    CHECK_CUDA(cudaMallocManaged(&b, sizeof(float) * n * n));
    CHECK_CUDA(cudaMallocManaged(&c, sizeof(float) * n * n));

    // Small integers keep every sum exact, so the results can be compared for equality.
    for (int i = 0; i < n * n; i++) {
        a[i] = static_cast<float>(i % 7 - 3);
        b[i] = static_cast<float>(i % 11 - 5);
    }

    const int tiles = (n + tile - 1) / tile;
    multiply<tile><<<dim3(tiles, tiles), dim3(tile, tile)>>>(a, b, c, n);
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());

    int mismatches = 0;
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++) {
            float expected = 0.0f;
            for (int k = 0; k < n; k++) expected += a[row * n + k] * b[k * n + column];
            if (c[row * n + column] != expected) mismatches++;
        }
    }
    std::printf("multiplied two %d x %d matrices in %d x %d tiles\n", n, n, tile, tile);
    CHECK_CUDA(cudaFree(a));
    CHECK_CUDA(cudaFree(b));
    CHECK_CUDA(cudaFree(c));
    return verdict(mismatches);
}
