// With a GPU, the shim passes registration and launches to NVIDIA's library unchanged.
// RUN: mkdir -p mock/lib && cc -shared -fPIC %S/Inputs/recorder.c -o mock/lib/libcudart.so.13
// RUN: cleavecc -w -c %s -o program.o && cleavecc --make-toolkit ours
// RUN: link() { echo "RECORD_TOOLKIT(\"$1\")" | cc -include %S/Inputs/toolkit_note.h -xc -c - -o toolkit.o && \
// RUN:   c++ program.o toolkit.o -Lours/lib64 -lcudart_static -lpthread -ldl -o $2; }
// RUN: link "" program
// RUN: CLEAVE_DEVICE=gpu CUDA_PATH=mock ./program 2>&1 | FileCheck %s
// RUN: CLEAVE_DEVICE=auto CUDA_PATH= LD_LIBRARY_PATH=mock/lib ./program 2>&1 | FileCheck %s

// The toolkit that the link recorded comes before CUDA_PATH.
// RUN: link mock recorded && CLEAVE_DEVICE=gpu CUDA_PATH="$TOOLKIT" ./recorded 2>&1 | FileCheck %s
#include <cstdio>

__constant__ short table[5];

__global__ void kernel(char, int3, double) {}

int main() {
    // No call is made before the first of its own, so the program can still fork or choose its GPUs.
    // CHECK-NOT: cleavecc:
    // CHECK: main
    puts("main");
    // CHECK-NEXT: fatbin: wrapper 1466243b1, magic ba55ed50
    // CHECK-NEXT: function: own handle, _Z6kernelc4int3d, limit -1
    // CHECK-NEXT: variable: own handle, table, 10 bytes, constant 1
    // CHECK-NEXT: end: own handle
    // CHECK-NEXT: launch: registered stub, 2x3x4, 5x6x7, 89, 0x2
    // CHECK-NEXT: argument: 41
    // CHECK-NEXT: argument: 0100000002000000ffffffff
    // CHECK-NEXT: argument: 000000000000f83f
    kernel<<<dim3(2, 3, 4), dim3(5, 6, 7), 89, cudaStreamPerThread>>>('A', {1, 2, -1}, 1.5);
    // CHECK-NEXT: synchronize: 1234
    printf("synchronize: %d\n", cudaThreadSynchronize());
    // CHECK-NEXT: unregister: own handle
    // CHECK-NOT: unregister
}

// RUN: export CUDA_PATH=mock
// RUN: CLEAVE_DEVICE=cpu ./program 2>&1 | FileCheck %s --check-prefix=CPU --implicit-check-not=cleavecc:
// CPU: main
// CPU-NEXT: synchronize: 0

// A card that cannot be used is not passed over: NVIDIA's library gets the calls, and fails them.
// RUN: CLEAVE_DEVICE=auto MOCK_STATUS=803 ./program 2>&1 | FileCheck %s --check-prefix=UNUSABLE
// UNUSABLE: the NVIDIA GPU cannot be used: the mock's reason (error 803); CLEAVE_DEVICE=cpu runs
// UNUSABLE: synchronize: 1234

// The same where only the driver is there to say so.
// RUN: mkdir driver && echo 'int cuInit(void) { return 0; }' | cc -shared -xc - -o driver/libcuda.so.1
// RUN: has_runtime() { /sbin/ldconfig -p | grep libcudart.so.13 || ls /usr/local/cuda/lib64; }
// RUN: has_runtime || CLEAVE_DEVICE=auto CUDA_PATH= LD_LIBRARY_PATH=driver ./program 2>&1 | \
// RUN:   FileCheck %s --check-prefix=NO-RUNTIME
// NO-RUNTIME: the NVIDIA GPU cannot be used: libcudart.so.13 was not found
// NO-RUNTIME: synchronize: 303

// The checker takes a program to the CPU device, unless the GPU was asked for.
// RUN: CLEAVE_DEVICE=auto CLEAVE_CHECK=all ./program 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: CLEAVE_DEVICE=gpu CLEAVE_CHECK=all ./program 2>&1 | FileCheck %s --check-prefix=UNCHECKED
// UNCHECKED: CLEAVE_DEVICE is gpu, so CLEAVE_CHECK has no effect
// UNCHECKED: synchronize: 1234

// RUN: CLEAVE_DEVICE=gpu MOCK_STATUS=803 ./program 2>&1 | FileCheck %s
