// Accesses get a state space, and the read-only cache, where that is certain and nowhere else.
// RUN: cleavecc -ptx -arch=sm_90 --verify-each %s -o - | FileCheck %s
#include <mma.h>

struct Arguments {
    float *in, *out;
};

__device__ void copy(const float *__restrict__ in, float *__restrict__ out) { *out = *in; }

extern "C" {
// CHECK-LABEL: .entry loaded_pointer
// CHECK: st.global.b32
// CHECK: atom.global.add.v2.f32
__global__ void loaded_pointer(float2 **rows) {
    rows[0]->x = 1;
    atomicAdd(rows[1], make_float2(1, 2));
}

// CHECK-LABEL: .entry stored_shared_pointer
// CHECK: st.b32
__global__ void stored_shared_pointer(float **rows) {
    __shared__ float row[32];
    rows[threadIdx.x] = row + threadIdx.x;
    __syncthreads();
    *rows[1] = 2;
}

// CHECK-LABEL: .entry shuffled_shared_pointer
// CHECK: st.b32
__global__ void shuffled_shared_pointer() {
    __shared__ float row[32];
    *(float *)__shfl_sync(~0u, (size_t)(row + threadIdx.x), 1) = 2;
}

// CHECK-LABEL: .entry fragments
// CHECK: wmma.load.c.sync.aligned.row.m16n16k16.shared.f32
// CHECK: wmma.store.d.sync.aligned.row.m16n16k16.global.f32
__global__ void fragments(float *out) {
    using namespace nvcuda::wmma;
    extern __shared__ float tile[];
    fragment<accumulator, 16, 16, 16, float> sum;
    load_matrix_sync(sum, tile, 16, mem_row_major);
    store_matrix_sync(out, sum, 16, mem_row_major);
}

// CHECK-LABEL: .entry restricted_local
// CHECK: ld.global.nc
__global__ void restricted_local(Arguments arguments) {
    const float *__restrict__ in = arguments.in;
    *arguments.out = *in;
}

// CHECK-LABEL: .entry restricted_helper
// CHECK: ld.global.nc
__global__ void restricted_helper(float *in, float *out) { copy(in, out); }

// CHECK-LABEL: .entry read_only_across_a_barrier
// CHECK: ld.global.nc
__global__ void read_only_across_a_barrier(const int *__restrict__ in, int *out) {
    atomicAdd(out, 1);
    __syncthreads();
    out[1] = *in;
}

// CHECK-LABEL: .entry written_outside_the_helper
// CHECK-NOT: .nc
__global__ void written_outside_the_helper(float *in, float *out, float *other) {
    other[threadIdx.x] = 1;
    __syncthreads();
    copy(in, out);
}

// CHECK-LABEL: .entry helper_in_a_loop
// CHECK-NOT: .nc
__global__ void helper_in_a_loop(float *in, float *out, int n) {
    for (int i = 0; i < n; i++) copy(in + i, out + i);
}

// CHECK-LABEL: .entry written_by_inline_ptx
// CHECK-NOT: .nc
__global__ void written_by_inline_ptx(int *__restrict__ data, int *out) {
    asm volatile("st.u32 [%0], 1;" ::"l"(data + threadIdx.x));
    *out = *data;
}

// CHECK-LABEL: .entry ordered
// CHECK-NOT: membar
// CHECK: atom.global.acq_rel.cta.add.u32
// CHECK-NOT: {{membar|fence}}
// CHECK: ld.acquire.gpu.u32
__global__ void ordered(int *cells) {
    __nv_atomic_fetch_add(cells, 1, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_BLOCK);
    cells[2] = __nv_atomic_load_n(cells + 1, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE);
}
}
