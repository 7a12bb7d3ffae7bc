// A seed changes the order of blocks and of warps, and the same seed gives the same order.
// RUN: cleavecc %s -o order
// RUN: for seed in 1 2; do CLEAVE_SEED=$seed ./order > $seed; done
// RUN: CLEAVE_SEED=1 ./order | cmp - 1
// RUN: not cmp <(grep blocks 1) <(grep blocks 2) && not cmp <(grep warps 1) <(grep warps 2)
// RUN: CLEAVE_SEED=soon ./order 2>&1 | grep 'must be a whole number'
#include <cstdio>

__global__ void announce(bool is_grid) {
    if (threadIdx.x % 32 == 0)
        printf(is_grid ? "blocks %d\n" : "warps %d\n", blockIdx.x + threadIdx.x);
}

int main() {
    announce<<<200, 1>>>(true);
    announce<<<1, 512>>>(false);
    cudaDeviceSynchronize();
}
