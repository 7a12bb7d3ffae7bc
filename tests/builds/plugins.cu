// Shared libraries keep their kernels, their variables and their runtime to themselves.
// REQUIRES: python3
// RUN: library() { cleavecc -shared -Xcompiler -fPIC -DVALUE=$1 -DENTRY=$2 "${@:3}" %s -o lib$2.so; }
// RUN: echo 'extern "C" int first(), second(); int main() { return first() != 3 || second() != 6; }' > both.cpp
// RUN: for flag in -rdc=false -rdc=true -static-global-template-stub=false; do \
// RUN:   library 1 first $flag && library 2 second $flag && \
// RUN:   c++ both.cpp -L. -lfirst -lsecond -Wl,-rpath,. -o both && ./both || exit 1; done

// Another runtime is in the global scope already, as after `import torch`.
// RUN: echo 'int cudaMalloc() { return 35; }' | cc -x c -shared -fPIC - -fuse-ld=bfd -Wl,--default-symver -o libother.so
// RUN: loads() { python3 -c 'import ctypes as c; c.CDLL("./libother.so", c.RTLD_GLOBAL); exit(c.CDLL("./libfirst.so").first() != 3)'; }
// RUN: loads && library 1 first -cudart shared && loads
// RUN: cleavecc --make-toolkit 'the kit' && library 1 first -c && mv libfirst.so first.o
// RUN: c++ -shared first.o -L'the kit/lib64' -lcudart -o libfirst.so && loads

// RUN: exports() { library 1 first "$@" && llvm-nm -DC --defined-only -j libfirst.so | \
// RUN:   grep -v -e __ -e dim3 | sed 's/(.*//' | LC_ALL=C sort | xargs; }
// RUN: test "$(exports)" = 'attributed first pushed shown::inside'
// RUN: test "$(exports -rdc=true)" = 'attributed first pushed shown::inside shown::variable'
// RUN: exports -rdc=true -device-entity-has-hidden-visibility=false | grep 'fill.* value .*add<int>'
__device__ int value = VALUE;
__global__ void fill(int *out) { *out = VALUE + value; }
template <class T> __global__ void add(T *out) { *out += VALUE; }

__attribute__((visibility("default"))) __global__ void attributed() {}
#pragma GCC visibility push(default)
__global__ void pushed() {}
#pragma GCC visibility pop
namespace shown __attribute__((visibility("default"))) {
    __device__ int variable;
    __global__ void inside() {}
} // namespace shown

extern "C" int ENTRY() {
    int *out, got = 0;
    if (cudaMalloc(&out, sizeof(int))) return -1;
    fill<<<1, 1>>>(out);
    add<<<1, 1>>>(out);
    return cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost) ? -2 : got;
}
