// How the checker is switched on, and the forms that its reports take.
// RUN: cp %s 'my file.cu'
// RUN: CLEAVE_CHECK_REPORT=log.sarif not cleavecc --check 'my file.cu' 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=SARIF < log.sarif
// RUN: CLEAVE_DEVICE=gpu CLEAVE_CHECK=race,init cleavecc --check 'my file.cu' 2>&1 | grep 'found no errors'
// RUN: cleavecc %s -o plain && ./plain 2>&1 | count 1
// RUN: CLEAVE_DEVICE=auto CLEAVE_CHECK=memory not ./plain 2>&1 | FileCheck %s --check-prefix=PLAIN
// RUN: CLEAVE_CHECK=races not ./plain 2>&1 | grep "there is no check 'races'"
// RUN: CLEAVE_CHECK=race CLEAVE_CHECK_REPORT=no/log not ./plain 2>&1 | grep 'cannot write the report'
#include <cstdio>

template <class T> __global__ void fill(T *data) { data[threadIdx.x] = 1; }

int main() {
    float *data;
    cudaMalloc(&data, 40);
    for (int i = 0; i < 3; i++) fill<<<1, 12>>>(data);
    puts("not waited for");
}

// CHECK: cleavecc: error: out-of-bounds write of 4 bytes in global memory [memory/out-of-bounds]
// CHECK-NEXT: in kernel void fill<float>(float*), block (0,0,0), thread (10,0,0)
// CHECK-NEXT: at my file.cu:12
// CHECK-NEXT: 12 | template <class T> __global__ void fill
// CHECK-NEXT: the address is at offset 40 of a 40-byte allocation, just past its end
// CHECK-NEXT: it was allocated
// CHECK-NEXT: at my file.cu:16
// CHECK: not waited for
// CHECK-NEXT: the checker found 1 error and 0 warnings
// CHECK-NEXT: my file.cu:12: out-of-bounds write {{.*}} (6 times)

// SARIF: "level": "error"
// SARIF: "uri": "my%20file.cu"
// SARIF: "startLine": 12
// SARIF: "occurrenceCount": 6
// SARIF: "ruleId": "memory/out-of-bounds"
// SARIF: "version": "2.1.0"

// PLAIN: error: out-of-bounds write
// PLAIN: compile with -lineinfo
