// llm.c's classifier has thread 0 read a value that another warp overwrites after the same barrier.
// That is a race, which the reader wins on a GPU. It must win here too, whichever warp came last.
// UNCHECKED: the race is real
// ENV: CLEAVE_JIT=off
// ENV: CLEAVE_JIT=eager
// CPU-ONLY: a GPU promises no order
#include "Inputs/host_checks.h"

__global__ void classify(int *values, int rounds) {
    int *own = values + 2 * blockIdx.x;
    unsigned state = threadIdx.x;
    for (int i = 0; i < (threadIdx.x / 32 == blockIdx.x ? rounds : 1); i++) state = state * i + 1;
    __syncthreads();
    if (threadIdx.x == 0) own[1] = own[0];
    if (threadIdx.x == 127) own[0] = state | 1;
}

int main() {
    int *values;
    OK(cudaMallocManaged(&values, 8 * sizeof(int)));
    for (int i = 0; i < 8; i++) values[i] = 2;
    classify<<<4, 128>>>(values, 100000);
    OK(cudaDeviceSynchronize());
    for (int block = 0; block < 4; block++) REQUIRE(values[2 * block + 1] == 2);
    puts("ok");
}
