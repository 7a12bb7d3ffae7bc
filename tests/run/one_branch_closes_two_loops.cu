// Both ways of one branch lead back, to the heads of different loops.
#include "Inputs/host_checks.h"

template <bool inner_on_true> __global__ void count(volatile int *counts) {
outer:
    counts[0] = counts[0] + 1;
inner:
    counts[1] = counts[1] + 1;
    if (counts[1] == 20) return;
    if (inner_on_true ? counts[1] % 4 < 3 : counts[1] % 4 != 0) goto inner;
    goto outer;
}

int main() {
    int *counts;
    OK(cudaMallocManaged(&counts, 4 * sizeof(int)));
    OK(cudaMemset(counts, 0, 4 * sizeof(int)));
    count<true><<<1, 1>>>(counts);
    count<false><<<1, 1>>>(counts + 2);
    OK(cudaDeviceSynchronize());
    REQUIRE(counts[0] == 6 && counts[1] == 20 && counts[2] == 5 && counts[3] == 20);
    puts("ok");
}
