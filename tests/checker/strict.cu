// What passes by default, or with a warning, fails in strict mode.
// RUN: cleavecc -lineinfo %s -o program
// RUN: CLEAVE_CHECK=all ./program && CLEAVE_CHECK=all ./program lockstep
// RUN: CLEAVE_CHECK=strict not ./program 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: CLEAVE_CHECK=strict not ./program lockstep 2>&1 | FileCheck %s --check-prefix=LOCKSTEP
#include "Inputs/buffers.h"

__global__ void leave_early(int *out) {
    if (threadIdx.x >= 40) return;
    // BARRIER: a thread never reaches this barrier
    // BARRIER: strict.cu:[[@LINE+2]]
    // BARRIER: thread (40,0,0) has returned
    __syncthreads();
    out[threadIdx.x] = 1;
}

// LOCKSTEP: 0 errors and 1 warning
__global__ void rotate(int *out) {
    __shared__ volatile int values[32];
    values[threadIdx.x] = 1;
    out[threadIdx.x] = values[31 - threadIdx.x];
}

int main(int count, char **) {
    if (count == 1)
        leave_early<<<1, 64>>>(zeroed(64));
    else
        rotate<<<1, 32>>>(zeroed(64));
    return cudaDeviceSynchronize();
}
