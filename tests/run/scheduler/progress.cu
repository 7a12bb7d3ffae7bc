// Warps, blocks, kernels and the host that wait on one another all make progress.
// CPU-ONLY: counts on more blocks being resident than a small GPU holds
#include "../Inputs/host_checks.h"

__global__ void last_warp_first(int *order) {
    __shared__ volatile int turn;
    if (threadIdx.x == 0) turn = 31;
    __syncthreads();
    int warp = threadIdx.x / 32;
    if (threadIdx.x % 32 == 0) {
        while (turn != warp) {
        }
        __threadfence_block();
        *order = *order * 3 % 1000003 + warp;
        __threadfence_block();
        turn = warp - 1;
    }
}

__global__ void last_block_first(volatile int *done) {
    if (threadIdx.x == 0) {
        while (*done != gridDim.x - 1 - blockIdx.x) {
        }
        *done = *done + 1;
    }
    __syncthreads();
}

// The wait stores on every round, so it looks like work and only preemption can end it.
__global__ void busy_barrier(int *arrived, volatile unsigned *scratch) {
    atomicAdd(arrived, 1);
    for (unsigned round = 0; atomicAdd(arrived, 0) < gridDim.x; round++)
        scratch[blockIdx.x] = round;
}

// As in a single-pass scan, with far more blocks than may be resident.
__global__ void look_back(volatile int *prefix) {
    int before = 0;
    if (blockIdx.x > 0)
        while ((before = prefix[blockIdx.x - 1]) == 0) {
        }
    prefix[blockIdx.x] = before + 1;
}

__global__ void volley(volatile int *ball, int side, int rounds) {
    for (int hit = side; hit < 2 * rounds; hit += 2) {
        while (*ball != hit) {
        }
        *ball = hit + 1;
    }
}

int main() {
    int *value = on_device<int>(4), expected = 0;
    last_warp_first<<<1, 1024>>>(value);
    for (int warp = 31; warp >= 0; warp--) expected = expected * 3 % 1000003 + warp;
    REQUIRE(read_back(value) == expected);

    last_block_first<<<100, 1024>>>(value + 1);
    REQUIRE(read_back(value + 1) == 100);

    busy_barrier<<<8, 1>>>(value + 2, on_device<unsigned>(8));
    REQUIRE(read_back(value + 2) == 8);

    int *prefix = on_device<int>(6000);
    look_back<<<6000, 1>>>(prefix);
    REQUIRE(read_back(prefix + 5999) == 6000);

    // Kernels in different streams overlap.
    cudaStream_t first = new_stream(), second = new_stream();
    volley<<<1, 1, 0, first>>>(value + 3, 1, 20);
    volley<<<1, 1, 0, second>>>(value + 3, 0, 20);
    wait_for_device();
    REQUIRE(read_back(value + 3) == 40);

    // A launch returns before the kernel ends, and a copy can pass it.
    int *ball = mapped<int>(), *source = mapped<int>(1 << 16), *target = on_device<int>(1 << 16);
    wait_for_device();
    volley<<<1, 1, 0, first>>>(ball, 1, 1);
    OK(cudaMemcpyAsync(target, source, 4 << 16, cudaMemcpyHostToDevice, second));
    OK(cudaStreamSynchronize(second));
    RETURNS(cudaStreamQuery(first), cudaErrorNotReady);
    *(volatile int *)ball = 1;
    wait_for_device();
    REQUIRE(*ball == 2);
    puts("ok");
}
