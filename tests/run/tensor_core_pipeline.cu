// A matrix product as libraries write it: cp.async into two buffers, ldmatrix, then mma.
#include "Inputs/expect.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

// A is rows by depth, and B is stored by columns. A step takes 32 bytes of each row and column.
constexpr int rows = 48, columns = 16, depth = 96;

#define MULTIPLY(Factor, Sum, constraint, form)                                                    \
    __device__ void multiply(const Factor *, Sum *d, const unsigned *a, const unsigned *b) {       \
        asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "             \
            "{%0, %1, %2, %3};"                                                                    \
            : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])               \
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                   \
    }

MULTIPLY(__half, float, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
MULTIPLY(__nv_bfloat16, float, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32")
MULTIPLY(float, float, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32")
MULTIPLY(signed char, int, "+r", "m16n8k32.row.col.s32.s8.s8.s32")

template <class Factor, class Sum>
__global__ void product(const Factor *a, const Factor *b, Sum *c) {
    constexpr int piece = 16 / sizeof(Factor), steps = depth / (2 * piece);
    // Each lane copies one row of a tile: A has four tiles, and B two.
    __shared__ uint4 staged[2][48];
    const int lane = threadIdx.x, top = 16 * blockIdx.y, left = 8 * blockIdx.x;
    auto fetch = [&](int step) {
        const int k = 2 * piece * step;
        uint4 *to = staged[step % 2] + lane;
        __pipeline_memcpy_async(to, a + (top + lane % 16) * depth + k + lane / 16 * piece, 16);
        if (lane < 16)
            __pipeline_memcpy_async(to + 32, b + (left + lane % 8) * depth + k + lane / 8 * piece,
                                    16);
    };
    Sum sums[4] = {};
    fetch(0);
    __pipeline_commit();
    for (int step = 0; step < steps; step++) {
        if (step + 1 < steps) fetch(step + 1);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        unsigned x[4], y[2];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                     : "l"(staged[step % 2] + lane)
                     : "memory");
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0, %1}, [%2];"
                     : "=r"(y[0]), "=r"(y[1])
                     : "l"(staged[step % 2] + 32 + lane % 16)
                     : "memory");
        multiply(a, sums, x, y);
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        c[(top + lane / 4 + i / 2 * 8) * columns + left + lane % 4 * 2 + i % 2] = sums[i];
}

template <class Factor, class Sum> void compare_with_host() {
    Factor *a = managed<Factor>(rows * depth), *b = managed<Factor>(columns * depth);
    Sum *c = managed<Sum>(rows * columns);
    for (int i = 0; i < rows * depth; i++) a[i] = Factor(i * i % 251 - 125);
    for (int i = 0; i < columns * depth; i++) b[i] = Factor(i * i % 241 - 120);
    product<<<dim3(columns / 8, rows / 16), 32>>>(a, b, c);
    wait_for_kernels();
    for (int i = 0; i < rows * columns && !failures; i++) {
        int want = 0;
        for (int k = 0; k < depth; k++)
            want += int(a[i / columns * depth + k]) * int(b[i % columns * depth + k]);
        EXPECT(c[i], want);
    }
}

int main() {
    compare_with_host<__half, float>();
    compare_with_host<__nv_bfloat16, float>();
    compare_with_host<float, float>();
    compare_with_host<signed char, int>();
    return finish();
}
