// Each way in which threads can order their accesses.
#include "../Inputs/buffers.h"

#include <cooperative_groups.h>
#include <cuda/atomic>

__global__ void last_block_sums(int *partial, unsigned *done, int *out) {
    __shared__ bool is_last;
    partial[blockIdx.x * 64 + threadIdx.x] = 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    for (int i = threadIdx.x; is_last && i < gridDim.x * 64; i += 64) atomicAdd(out, partial[i]);
    if (is_last && threadIdx.x == 0) *done = 0;
}

__global__ void chain(int *values, int *turn) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(*turn);
    while (flag.load(cuda::memory_order_acquire) != blockIdx.x) {
    }
    values[blockIdx.x + 1] = values[blockIdx.x] + values[0];
    flag.store(blockIdx.x + 1, cuda::memory_order_release);
}

// Each block overwrites what the one before it read, once that has said what it found there.
__global__ void in_place(int *values, volatile int *found) {
    int b = blockIdx.x;
    found[b] = values[b] + 1;
    while (b > 0 && found[b - 1] == 0) {
    }
    if (b > 0) values[b - 1] = b;
}

__global__ void producer_and_consumer(int *out) {
    __shared__ int buffer[32];
    int lane = threadIdx.x % 32;
    if (threadIdx.x < 32) {
        buffer[lane] = lane;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[lane] = buffer[31 - lane];
    }
}

__global__ void relay(int *out) {
    __shared__ int value;
    int t = threadIdx.x;
    if (t == 0) value = 1;
    if (t < 2) __syncwarp(0b011);
    if (t == 1 || t == 2) __syncwarp(0b110);
    if (t == 2) *out = value;
}

__global__ void whole_grid(int *data) {
    int i = blockIdx.x * 32 + threadIdx.x;
    for (int round = 0; round < 3; round++) {
        int next = data[(i + 33) % 64];
        cooperative_groups::this_grid().sync();
        data[i] = next + i;
        cooperative_groups::this_grid().sync();
    }
}

int main() {
    last_block_sums<<<20, 64>>>(unwritten(1280), zeroed<unsigned>(1), zeroed(1));
    chain<<<40, 1>>>(zeroed(41), zeroed(1));
    in_place<<<20, 1>>>(zeroed(20), zeroed(20));
    producer_and_consumer<<<1, 64>>>(zeroed(32));
    relay<<<1, 32>>>(zeroed(1));
    int *data = zeroed(64);
    void *arguments[] = {&data};
    if (cudaLaunchCooperativeKernel((void *)whole_grid, 2, 32, arguments) != cudaSuccess) return 2;
    cudaDeviceSynchronize();
}
