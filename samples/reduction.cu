// Sums an array at three levels: shuffles within a warp, shared memory within a block, and one
// atomic addition for each block.
#include "check.h"

constexpr int lanes = 32;
constexpr int block_size = 256;

// Lane 0 returns the sum of the warp's values.
__device__ long long warp_sum(long long value) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__global__ void sum(const int *values, int count, unsigned long long *total) {
    __shared__ long long warp_sums[block_size / lanes];

    long long partial = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        partial += values[i];

    partial = warp_sum(partial);
    if (threadIdx.x % lanes == 0) warp_sums[threadIdx.x / lanes] = partial;
    __syncthreads();

    if (threadIdx.x >= lanes) return;
    partial = warp_sum(threadIdx.x < block_size / lanes ? warp_sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, static_cast<unsigned long long>(partial));
}

int main() {
    const int count = 1000003;
    int *values = nullptr;
    unsigned long long *total = nullptr;
    CHECK_CUDA(cudaMallocManaged(&values, count * sizeof *values));
    CHECK_CUDA(cudaMallocManaged(&total, sizeof *total));

    unsigned long long expected = 0;
    for (int i = 0; i < count; i++) {
        values[i] = i % 10007;
        expected += values[i];
    }
    *total = 0;

    sum<<<64, block_size>>>(values, count, total);
    CHECK_CUDA(cudaGetLastError());
    CHECK_CUDA(cudaDeviceSynchronize());

    std::printf("the sum of %d values is %llu\n", count, *total);
    const int mismatches = *total != expected;
    CHECK_CUDA(cudaFree(values));
    CHECK_CUDA(cudaFree(total));
    return verdict(mismatches);
}
