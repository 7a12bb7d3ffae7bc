// `#pragma unroll` is obeyed up to 1,024 iterations, and a longer loop is unrolled in part.
// RUN: cleavecc -ptx %s -o - | FileCheck %s

template <int count> __global__ void copy(volatile int *to, const int *from) {
#pragma unroll
    for (int i = 0; i < count; i++) to[i] = from[i];
}

// CHECK-LABEL: .entry _Z4copyILi1024E
// CHECK-NOT: bra
// CHECK: +4092]
template __global__ void copy<1024>(volatile int *, const int *);

// CHECK-LABEL: .entry _Z4copyILi16384E
// CHECK: bra
template __global__ void copy<16384>(volatile int *, const int *);
