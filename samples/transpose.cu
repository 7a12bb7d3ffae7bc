// Three ways to transpose a matrix, each better than the last. Run it with CLEAVE_PROFILE to see why.
#include "check.h"

constexpr int side = 256;
constexpr int tile = 32;

// Neighbouring threads read neighbouring elements, and write elements that lie a row apart.
__global__ void direct(const float *in, float *out) {
    const int x = blockIdx.x * tile + threadIdx.x;
    const int y = blockIdx.y * tile + threadIdx.y;
    out[x * side + y] = in[y * side + x];
}

// The tile turns round in shared memory. With no padding, all of a column lies in one bank.
template <int Padding> __global__ void staged(const float *in, float *out) {
    __shared__ float stage[tile][tile + Padding];
    const int x = threadIdx.x;
    const int y = threadIdx.y;
    stage[y][x] = in[(blockIdx.y * tile + y) * side + blockIdx.x * tile + x];
    __syncthreads();
    out[(blockIdx.x * tile + y) * side + blockIdx.y * tile + x] = stage[x][y];
}

int main() {
    float *in = nullptr;
    float *out = nullptr;
    CHECK_CUDA(cudaMallocManaged(&in, sizeof(float) * side * side));
    CHECK_CUDA(cudaMallocManaged(&out, sizeof(float) * side * side));
    for (int i = 0; i < side * side; i++) in[i] = static_cast<float>(i);

    int mismatches = 0;
    for (auto *kernel : {direct, staged<0>, staged<1>}) {
        CHECK_CUDA(cudaMemset(out, 0, sizeof(float) * side * side));
        kernel<<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(in, out);
        CHECK_CUDA(cudaGetLastError());
        CHECK_CUDA(cudaDeviceSynchronize());
        for (int i = 0; i < side * side; i++) {
            if (out[i] != in[i % side * side + i / side]) mismatches++;
        }
    }
    CHECK_CUDA(cudaFree(in));
    CHECK_CUDA(cudaFree(out));
    return verdict(mismatches);
}
