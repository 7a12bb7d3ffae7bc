// What the CPU device says on stderr: faults, statistics and bad settings.
// RUN: cleavecc %s -lineinfo -o program
#include <cstdio>

__global__ void mismatched_barriers() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;");
    else
        asm volatile("bar.sync 2, 64;");
}

// RUN: ./program deadlock 2>&1 | FileCheck %s --check-prefix=DEADLOCK
// DEADLOCK: a barrier can never complete in kernel mismatched_barriers(), block (0,0,0)
// DEADLOCK-NEXT: (0,0,0){{.*}}(31,0,0){{.*}}barrier 1{{.*}}reports.cu:7
// DEADLOCK-NEXT: (32,0,0){{.*}}(63,0,0){{.*}}barrier 2{{.*}}reports.cu:9
// DEADLOCK-NEXT: cudaErrorLaunchFailure

// The first blocks hold all the work, and one capability claims them together. They only end once
// they have been preempted and the other capability has had the time to take some.
__global__ void lopsided(volatile unsigned *sink) {
    if (blockIdx.x < 4)
        for (unsigned i = 0; i < 3000000; i++) sink[32 * blockIdx.x] = i;
}

// RUN: CLEAVE_STATS=1 CLEAVE_THREADS=2 CLEAVE_JIT=off ./program 2>&1 | FileCheck %s --check-prefix=STATS
// STATS: capabilities: 2
// STATS-NEXT: launches: 1
// STATS-NEXT: steals: {{[1-9]}}
// STATS-NEXT: switches: {{[1-9]}}
// STATS: kernel lopsided(unsigned int volatile*): {{[0-9.]+}} ms

// RUN: CLEAVE_THREADS=many ./program 2>&1 | FileCheck %s --check-prefix=THREADS
// THREADS: CLEAVE_THREADS is 'many'; it must be a number from 1 to 1024
// THREADS-NEXT: cudaErrorInitializationError

// RUN: CLEAVE_DEVICE=tpu ./program 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: CLEAVE_DEVICE is 'tpu'; it must be auto, gpu or cpu
// DEVICE-NEXT: cudaErrorInitializationError

// Little address space only means less device memory.
// RUN: (ulimit -v 1000000 && CLEAVE_JIT=off ./program) | grep cudaSuccess

// RUN: nvcc -c %s -o foreign.o && cleavecc foreign.o -o foreign
// RUN: ./foreign 2>&1 | FileCheck %s --check-prefix=FOREIGN
// FOREIGN: lopsided({{.*}}): it was not compiled by cleavecc, and only runs on a GPU
// FOREIGN-NEXT: cudaErrorNoKernelImageForDevice

int main(int count, char **) {
    unsigned *sink;
    cudaMalloc(&sink, 4096);
    if (count > 1)
        mismatched_barriers<<<1, 64>>>();
    else
        lopsided<<<64, 1>>>(sink);
    cudaDeviceSynchronize();
    puts(cudaGetErrorName(cudaGetLastError()));
}
