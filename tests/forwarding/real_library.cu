// The shim finds the toolkit's own libcudart, and passes on what it says: without a driver, 35.
// RUN: cleavecc %s -o shim && cleavecc %s --runtime=nvidia -o direct
// RUN: ./direct > expected
// RUN: CLEAVE_DEVICE=gpu CUDA_PATH= ./shim 2>&1 | diff expected -
// RUN: has_driver() { /sbin/ldconfig -p | grep libcuda.so.1; }
// RUN: has_driver || grep '^35: ' expected
// RUN: has_driver || CLEAVE_DEVICE=auto ./shim 2>&1 | FileCheck %s
// CHECK: cleavecc: {{.*}}; running on the CPU device
// CHECK-NEXT: 0: no error
#include <cstdio>

__global__ void kernel() {}

int main() {
    kernel<<<1, 1>>>();
    cudaError_t status = cudaDeviceSynchronize();
    printf("%d: %s\n", status, cudaGetErrorString(status));
}
