// The device module is NVPTX, holds only device code, and keeps the source's parameters.
// RUN: cleavecc -c -arch=sm_90 --keep --verify-each %s -o %t.o
// RUN: FileCheck %s --implicit-check-not=x86 --implicit-check-not=landingpad \
// RUN:   --implicit-check-not=on_host --implicit-check-not=_ZGV --implicit-check-not=comdat \
// RUN:   --implicit-check-not='!tbaa' < device_module-cuda-nvptx64-nvidia-cuda-sm_90.ll
// RUN: FileCheck %s --check-prefix=OPT < device_module-cuda-nvptx64-nvidia-cuda-sm_90.opt.ll

struct Nothing {};
struct Mixed {
    double d;
    int i;
};
struct Guard {
    __device__ Guard() {}
    __device__ ~Guard() { __syncthreads(); }
    float value;
};

template <int, int> struct Limits {
    int threads = 128;
};

__device__ int counter = 3;
__constant__ float gain = 2;
int on_host() { return 1; }
__device__ float twice(float x) { return gain * x; }

__global__ void __launch_bounds__(Limits<1, 2>().threads, 2)
    shapes(bool, Nothing, Mixed mixed, float *__restrict__ out) {
    __shared__ Guard tile;
    Guard guard;
    tile.value = twice(mixed.i);
    __syncthreads();
    out[threadIdx.x] = tile.value + counter;
}

// CHECK: target triple = "nvptx64-nvidia-cuda"
// CHECK-DAG: @counter = addrspace(1) externally_initialized global i32 3
// CHECK-DAG: @gain = addrspace(4) externally_initialized global float 2.0
// CHECK-DAG: tile = internal addrspace(3) global %struct.Guard undef
// CHECK: define ptx_kernel void @_Z6shapesb7Nothing5MixedPf(i8 %0, ptr byval([1 x i8]) align 1 %1, ptr byval([16 x i8]) align 8 %2, ptr noalias %3) [[KERNEL:#[0-9]+]]
// CHECK: attributes [[KERNEL]] = { convergent {{.*}}"nvvm.maxntid"="128" "nvvm.minctasm"="2"

// OPT-NOT: twice
// OPT: define ptx_kernel void @_Z6shapesb7Nothing5MixedPf(
// OPT-NOT: alloca
// OPT: @llvm.nvvm.read.ptx.sreg.tid.x()
