// Inline PTX with scopes, labels, predicates, vector operands, special registers and every register class.
#include "Inputs/integer_checks.h"

__device__ __forceinline__ unsigned triangle(unsigned n) {
    unsigned sum = 0;
    asm("{\n .reg .pred %%done;\n again:\n setp.eq.u32 %%done, %1, 0;\n @!%%done add.u32 %0, %0, "
        "%1;\n"
        " @!%%done sub.u32 %1, %1, 1;\n @!%%done bra again;\n}"
        : "+r"(sum), "+r"(n));
    return sum;
}
template <int Shift> __device__ unsigned shifted(unsigned x) {
    asm("shl.b32 %0, %0, %1;" : "+r"(x) : "n"(Shift));
    return x;
}

__global__ void probe(unsigned *out) {
    __shared__ unsigned tile[32];
    unsigned t = threadIdx.x, *row = out + 10 * t, low, high, valid;
    asm("mov.u32 %0, %%laneid;" : "=r"(row[0]));
    __asm__ __volatile__("mov.u32 %0, %lanemask_lt;" : "=r"(row[1]));
    row[2] = triangle(t) + 1000 * triangle(t & 3);
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"((7ull << 32) | 0xfffffff0u));
    asm("add.cc.u32 %0, %0, %2;\n\taddc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(t));
    row[3] = low, row[4] = high;
    asm volatile("{ .reg .pred p; shfl.sync.down.b32 %0|p, %2, 4, 31, -1; selp.u32 %1, 1, 0, p; }"
                 : "=r"(low), "=r"(valid)
                 : "r"(t));
    row[5] = low + 100 * valid;
    double widened;
    unsigned short half;
    asm("cvt.f64.f32 %0, %1;" : "=d"(widened) : "f"(t + 0.5f));
    asm("add.u16 %0, %1, 2;" : "=h"(half) : "h"((unsigned short)(65533 + t)));
    row[6] = (unsigned)(widened * 2), row[7] = half, row[8] = shifted<3>(t);
    asm volatile("st.shared.u32 [%0], %1;" ::"r"((unsigned)__cvta_generic_to_shared(tile + t)),
                 "r"(t * t)
                 : "memory");
    __syncthreads();
    row[9] = tile[31 - t];
}

int main() {
    unsigned *out, got[320];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    probe<<<1, 32>>>(out);
    asm volatile("" ::: "memory");
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (unsigned t = 0; t < 32; t++) {
        unsigned q = t & 3;
        const unsigned want[10] = {t,
                                   (1u << t) - 1,
                                   t * (t + 1) / 2 + 500 * q * (q + 1),
                                   0xfffffff0u + t,
                                   t < 16 ? 7u : 8u,
                                   t < 28 ? t + 104 : t,
                                   2 * t + 1,
                                   (65535 + t) & 0xffff,
                                   8 * t,
                                   (31 - t) * (31 - t)};
        for (int k = 0; k < 10; k++) EXPECT(10 * t + k, got[10 * t + k], want[k]);
    }
    puts("ok");
}
