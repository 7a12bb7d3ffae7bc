// A program links with one of NVIDIA's host libraries, although the toolkit's wheels have only
// its versioned name.
//
// RUN: cleavecc %s -lcurand -o %t
// RUN: %t | FileCheck %s
// CHECK: status 0, version 1{{[0-9]+}}
#include <curand.h>

int main() {
    int version = 0;
    curandStatus_t status = curandGetVersion(&version);
    printf("status %d, version %d\n", status, version);
}
