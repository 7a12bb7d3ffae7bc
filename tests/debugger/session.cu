// A session in stock gdb: breakpoints, variables of every space, steps, calls, and a change.
// REQUIRES: gdb
// RUN: split-file %s parts
// RUN: for flags in "" "-g -rdc=true"; do cleavecc -G $flags -arch=sm_80 parts/program.cu -o program && \
// RUN:   gdb -nx -batch -x parts/commands ./program 2>&1 | FileCheck parts/expected || exit; done
// RUN: cleavecc -G -dc parts/program.cu && cleavecc program.o -o linked
// RUN: CLEAVE_FOCUS=1/3 gdb -nx -batch -ex 'break program.cu:20' -ex run -ex 'print i' -ex continue ./linked 2>&1 | \
// RUN:   FileCheck parts/focus
// RUN: cleavecc -G -cubin -arch=sm_80 parts/program.cu && llvm-dwarfdump program.cubin | FileCheck parts/cubin
// clang-format off

//--- program.cu
#include <cstdio>
struct Range { float low, high; };
__device__ int calls = 40;
__constant__ float offset = 0.5f;

__device__ float clamp(float value, const Range &range) {
    float raised = fmaxf(value, range.low);
    return fminf(raised, range.high) + offset;
}

__global__ void reverse(float *data, Range range) {
    __shared__ float tile[8];
    extern __shared__ int marks[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = data[i];
    marks[threadIdx.x] = calls + i;
    __syncthreads();
    float opposite = tile[7 - threadIdx.x];
    float result = clamp(opposite, range);
    data[i] = result;
}

int main() {
    float host[16], *data;
    for (int i = 0; i < 16; i++) host[i] = i;
    cudaMalloc(&data, sizeof host);
    cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
    reverse<<<2, 8, 32>>>(data, {2, 11});
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
    printf("results %g %g\n", host[10], host[11]);
}

//--- commands
break program.cu:18 if blockIdx.x == 1 && threadIdx.x == 2
run
print threadIdx
print i
print range
print tile
print marks[7]
print calls
print data[9]
whatis tile
next
print opposite
step
next
backtrace
print raised
print range.high
print offset
finish
next
print result
set variable result = 99
continue

//--- expected
CHECK: Breakpoint 1, reverse (data=0x{{.*}}, range=...) at {{.*}}program.cu:18
CHECK: $1 = {x = 2, y = 0, z = 0}
CHECK: $2 = 10
CHECK: $3 = {low = 2, high = 11}
CHECK: $4 = {8, 9, 10, 11, 12, 13, 14, 15}
CHECK: $5 = 55
CHECK: $6 = 40
CHECK: $7 = 9
CHECK: type = float [8]
CHECK: 19 {{.*}} clamp(opposite, range)
CHECK: $8 = 13
CHECK: clamp (value=13, range=...) at {{.*}}program.cu:7
CHECK: #0 clamp (value=13, range=...) at {{.*}}program.cu:8
CHECK: #1 {{.*}} reverse ({{.*}}) at {{.*}}program.cu:19
CHECK: $9 = 13
CHECK: $10 = 11
CHECK: $11 = 0.5
CHECK-NOT: Value returned
CHECK: 20 data[i] = result
CHECK: = 11.5
CHECK: results 99 11.5
CHECK: exited normally

//--- focus
CHECK: $1 = 11
CHECK: exited normally

//--- cubin
CHECK: DW_AT_location
CHECK-DAG: DW_AT_name ("opposite")
CHECK-DAG: DW_AT_name ("tile")
CHECK-DAG: DW_AT_name ("high")
