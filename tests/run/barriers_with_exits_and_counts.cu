// Exited threads do not hold up __syncthreads, and the counting barriers reduce over the whole block.
#include "Inputs/integer_checks.h"

const int threads = 100, live = 50;

// The live threads fill one warp and part of a second; the remaining warps exit entirely.
__global__ void rotate_live(int *out) {
    __shared__ int ring[live];
    int t = threadIdx.x, value = t;
    if (t >= live) return;
    for (int round = 0; round < 3; round++) {
        ring[t] = value;
        __syncthreads();
        value = ring[(t + 7) % live];
        __syncthreads();
    }
    out[t] = value;
}

__global__ void tally(int *out) {
    int t = threadIdx.x, rounds = 0, *row = out + 4 * t;
    row[0] = __syncthreads_count(t % 3 * 256);
    row[1] = !!__syncthreads_and(t + 1) * 10 + !!__syncthreads_and(t != 99);
    row[2] = !!__syncthreads_or(t == 99) * 10 + !!__syncthreads_or(t < 0);
    for (int work = t; __syncthreads_or(work > 0); work /= 2) rounds++;
    row[3] = rounds;
}

int main() {
    int *out, got[5 * threads];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    rotate_live<<<1, threads>>>(out);
    tally<<<1, threads>>>(out + threads);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int t = 0; t < threads; t++) {
        EXPECT(t, got[t], t < live ? (t + 21) % live : 0x5a5a5a5a);
        const int want[4] = {66, 10, 10, 7};
        for (int k = 0; k < 4; k++) EXPECT(4 * t + k, got[threads + 4 * t + k], want[k]);
    }
    puts("ok");
}
