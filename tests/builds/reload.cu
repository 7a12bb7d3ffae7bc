// A library on the shared runtime unloads, so that a rebuilt one runs its new code.
// REQUIRES: python3
// RUN: for value in 1 2 3; do \
// RUN:   cleavecc -cudart shared -shared -Xcompiler -fPIC -DVALUE=$value %s -o $value.so; done
// RUN: python3 -c 'import ctypes, _ctypes, os; [(os.rename(f"{n}.so", "plugin.so"), \
// RUN:   l := ctypes.CDLL("./plugin.so"), print(l.answer()), _ctypes.dlclose(l._handle)) \
// RUN:   for n in (1, 2, 3)]' | xargs | FileCheck %s
// CHECK: 11 22 33
__device__ int tens = 10 * VALUE;
__global__ void store(int *out) { *out = tens + VALUE; }

extern "C" int answer() {
    int *out;
    cudaMallocManaged(&out, sizeof *out);
    store<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    return *out;
}
