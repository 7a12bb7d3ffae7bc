// NVIDIA's library outlives the program's globals, whose destructors free what they hold.
// RUN: mkdir -p mock/lib && cc -shared -fPIC %S/Inputs/recorder.c -o mock/lib/libcudart.so.13
// RUN: cleavecc --make-toolkit ours
// RUN: cleavecc -c %s -o device.o && cleavecc -x c++ -c %s -o host_only.o
// RUN: echo 'RECORD_TOOLKIT("mock")' | cc -include %S/Inputs/toolkit_note.h -xc -c - -o toolkit.o
// RUN: for object in device.o host_only.o; do \
// RUN:   c++ $object toolkit.o -Lours/lib64 -lcudart_static -lpthread -ldl -o program && \
// RUN:   CLEAVE_DEVICE=auto ./program | FileCheck %s || exit 1; done
// CHECK: main: 1234
// CHECK-NEXT: destructor: 1234
#include <cstdio>
#include <cuda_runtime.h>

struct Owner {
    ~Owner() { printf("destructor: %d\n", cudaDeviceSynchronize()); }
} owner;

int main() { printf("main: %d\n", cudaDeviceSynchronize()); }
