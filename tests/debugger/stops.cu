// A fault and a report of the checker both stop in gdb, at their line and in their thread.
// REQUIRES: gdb
// RUN: cleavecc -G -g %s -o program
// RUN: debug() { gdb -nx -batch -ex run -ex backtrace -ex 'print threadIdx.x' -ex continue --args "$@" 2>&1; }
// RUN: debug ./program 1000000000 | FileCheck %s --check-prefixes=CHECK,FAULT
// RUN: CLEAVE_CHECK=all debug ./program 1 | FileCheck %s --check-prefixes=REPORT,CHECK
#include <cstdlib>

// REPORT: out-of-bounds write
// CHECK: SIGTRAP
// CHECK: #0 {{.*}}put ({{.*}}stops.cu:[[@LINE+1]]
__device__ void put(int *data, long at) { data[at] = 1; }

// CHECK: #1 {{.*}}fill ({{.*}}stops.cu:[[@LINE+3]]
// CHECK: $1 = 63
// FAULT: illegal
__global__ void fill(int *data, long slip) { put(data, threadIdx.x + threadIdx.x / 63 * slip); }

int main(int, char **arguments) {
    int *data;
    cudaMalloc(&data, 64 * sizeof(int));
    fill<<<1, 64>>>(data, atol(arguments[1]));
    return cudaDeviceSynchronize();
}
