// Values that share a register stay together, and those that do not are taken apart.
// RUN: cleavecc -ptx -arch=sm_80 --verify-each %s -o - | FileCheck %s
#include <cuda_fp16.h>

extern "C" {
// CHECK-LABEL: .entry half_pair_around_a_loop
// CHECK: mov.b32 %r{{[0-9]+}}, {%rs{{[0-9]+}}, %rs{{[0-9]+}}};
// CHECK-NOT: {{shr|cvt.u16}}
// CHECK: ret;
__global__ void half_pair_around_a_loop(const float2 *in, half2 *out) {
    half2 sum = make_half2(in->x, in->y);
#pragma unroll 1
    for (int i = 0; i < 100; i++) sum = __hmul2(sum, sum);
    *out = sum;
}

// CHECK-LABEL: .entry four_shorts
// CHECK-NOT: {{sh[lr]\..64}}
// CHECK: ret;
__global__ void four_shorts(const short4 *in, int *out, bool is_first) {
    short4 chosen = {};
    if (is_first) chosen = *in;
    __syncthreads();
    *out = chosen.x * chosen.y + chosen.z * chosen.w;
}

// CHECK-LABEL: .entry absolute_value_of_bits
// CHECK: abs.f32
__global__ void absolute_value_of_bits(unsigned *bits) {
    if (isfinite(__uint_as_float(*bits))) *bits += 0x1000;
}

// CHECK-LABEL: .entry parameter_behind_a_pointer
// CHECK-NOT: .local
// CHECK: ret;
struct Steps {
    int sizes[40];
};
__global__ void parameter_behind_a_pointer(Steps steps, int *out) {
    const Steps *both[2];
    for (int i = 0; i < 2; i++) both[i] = &steps;
    *out = both[0]->sizes[*out] + both[1]->sizes[threadIdx.x];
}
}
