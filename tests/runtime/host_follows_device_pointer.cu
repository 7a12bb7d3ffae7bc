// The host crashes on a device pointer, as it does with a GPU, and is told where and why.
// RUN: cleavecc -g %s -o program
// RUN: not --crash ./program 2>&1 | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: CLEAVE_CHECK=all not --crash ./program 2>&1 | FileCheck %s --check-prefixes=CHECK,CHECKED
// RUN: not --crash ./program null 2>&1 | not grep device
// RUN: not --crash ./program raise it 2>&1 | not grep device
#include <csignal>

int main(int count, char **) {
    int *numbers;
    cudaMalloc(&numbers, 256);
    if (count == 2) numbers = nullptr;
    if (count == 3) return raise(SIGSEGV);
    // PLAIN: the program crashes, as it would with a GPU, on a write of device memory
    // CHECKED: error: write of device memory by host code [memory/device-pointer]
    // CHECK: host_follows_device_pointer.cu:[[@LINE+4]]
    // CHECK: offset 28 of a 256-byte allocation
    // CHECK: host_follows_device_pointer.cu:[[@LINE-7]]
    // CHECK: cudaMemcpy
    numbers[7] = 1;
}
