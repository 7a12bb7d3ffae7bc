// Lanes of one warp make progress independently while others spin on a lock or wait for their turn.
#include "Inputs/integer_checks.h"

__device__ int lock_word, turn = 31;
__device__ volatile int guarded_sum, next_position;

__global__ void contend() {
    while (atomicCAS(&lock_word, 0, 1) != 0) {
    }
    __threadfence();
    guarded_sum = guarded_sum + (int)threadIdx.x + 1;
    __threadfence();
    atomicExch(&lock_word, 0);
}

// The highest lane goes first, so running the lanes to completion in order never finishes.
__global__ void hand_down(int *out) {
    int lane = threadIdx.x;
    while (atomicAdd(&turn, 0) != lane) {
    }
    __threadfence();
    int position = next_position;
    out[position] = lane;
    next_position = position + 1;
    __threadfence();
    atomicSub(&turn, 1);
}

__global__ void read_sum(int *slot) { *slot = guarded_sum; }

int main() {
    int *out, got[33];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    contend<<<2, 40>>>();
    hand_down<<<1, 32>>>(out);
    read_sum<<<1, 1>>>(out + 32);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 32; i++) EXPECT(i, got[i], 31 - i);
    EXPECT(32, got[32], 2 * (40 * 41 / 2));
    puts("ok");
}
