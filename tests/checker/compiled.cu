// Compiled code finds what the interpreter does, also where the fault comes after many sound blocks.
// RUN: cleavecc -lineinfo %s -o program
// RUN: for checks in memory all; do for mode in off eager relaunch; do \
// RUN:   CLEAVE_THREADS=1 CLEAVE_STATS=1 CLEAVE_CHECK=$checks CLEAVE_JIT=$mode not ./program 2> $checks.$mode; \
// RUN:   FileCheck %s --check-prefixes=CHECK,${checks^^} < $checks.$mode || exit; done; done
// RUN: grep -E 'compiled share: [5-9][0-9]' memory.relaunch all.relaunch -c | not grep :0
#include "Inputs/buffers.h"

__constant__ int weights[8];

// `slip` is 0 or 1, for each kind of memory in turn.
__global__ void smooth(const int *in, int *out, int4 slip, int reads_unwritten) {
    __shared__ int tile[64], spare[64];
    extern __shared__ int more[];
    int t = threadIdx.x, last = blockIdx.x == gridDim.x - 1 && t == 63, history[6] = {};
    // CHECK-DAG: compiled.cu:[[@LINE+1]]: out-of-bounds read of 4 bytes in global memory (1 time)
    tile[t] = in[blockIdx.x * 64 + t + slip.x];
    // CHECK-DAG: compiled.cu:[[@LINE+1]]: out-of-bounds write of 4 bytes in shared memory (49 times)
    more[t] = t;
    if (t != 5 || !reads_unwritten) spare[t] = t;
    __syncthreads();
    // CHECK-DAG: compiled.cu:[[@LINE+1]]: out-of-bounds read of 4 bytes in shared memory (1 time)
    history[t % 6] = tile[t + last * slip.y];
    // CHECK-DAG: compiled.cu:[[@LINE+1]]: out-of-bounds read of 4 bytes in constant memory (1 time)
    int weight = weights[t % 8 + last * slip.z];
    // CHECK-DAG: compiled.cu:[[@LINE+1]]: out-of-bounds read of 4 bytes in local memory (1 time)
    weight += history[t % 4 + 5 * last * slip.w];
    // ALL-DAG: compiled.cu:[[@LINE+1]]: read of 4 bytes of shared memory that nothing wrote (49 times)
    out[blockIdx.x * 64 + t] = weight + spare[63 - t];
}

int main() {
    int *in = zeroed(49 * 64), *out = zeroed(49 * 64);
    for (int round = 0; round < 20; round++) {
        smooth<<<49, 64, 256>>>(in, out, {}, 0);
        cudaDeviceSynchronize();
    }
    smooth<<<49, 64, 256>>>(in, out, {}, 1);
    smooth<<<49, 64, 252>>>(in, out, {1, 1, 1, 1}, 0);
    // MEMORY-DAG: found 5 errors
    // ALL-DAG: found 6 errors
    return cudaDeviceSynchronize();
}
