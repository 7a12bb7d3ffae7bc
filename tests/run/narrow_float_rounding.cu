// The instructions for f16, bf16 and fp8 give the bits that NVIDIA's headers compute on the host.
// FLAGS: -arch=sm_90
#include "Inputs/expect.h"
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

constexpr int count = 1 << 15, results = 27;

template <class To, class From> __host__ __device__ To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Scrambled bits, in which a stretch is often cleared: that makes ties and near ties.
__host__ __device__ unsigned long long pattern(unsigned long long seed) {
    seed = (seed + 1) * 0x9e3779b97f4a7c15;
    seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9;
    return seed & ~(((1ULL << (seed >> 32) % 53) - 1) << (seed >> 24) % 4);
}

struct Record {
    unsigned short *next;
    __host__ __device__ void operator()(__half x) { add(x != x, bit_cast<unsigned short>(x)); }
    __host__ __device__ void operator()(__nv_bfloat16 x) {
        add(x != x, bit_cast<unsigned short>(x));
    }
    __host__ __device__ void add(bool is_nan, unsigned short bits) {
        *next++ = is_nan ? 0x7fff : bits;
    }
};

#define IN_EVERY_DIRECTION(convert, value)                                                         \
    record(convert##_rn(value)), record(convert##_rz(value)), record(convert##_rd(value)),         \
        record(convert##_ru(value))

template <class Half> __host__ __device__ void combine(Record &record, unsigned long long bits) {
    const Half a = bit_cast<Half>((unsigned short)(bits >> 48)),
               b = bit_cast<Half>((unsigned short)(bits >> 32));
    record(__hadd_rn(a, b)), record(__hmul_rn(a, b)), record(__hmin(a, b));
}

__host__ __device__ void compute(unsigned short *out, int i) {
    Record record{out};
    const unsigned long long bits = pattern(i);
    const float any = bit_cast<float>(unsigned(bits >> 32));
    // Between 2^-31 and 2^33, around the range of a half.
    const double modest = bit_cast<double>(bits & 0x83ffffffffffffff) * 0x1p992;
    const long long integer = (long long)bits >> i % 64;
    IN_EVERY_DIRECTION(__float2half, float(modest));
    IN_EVERY_DIRECTION(__float2bfloat16, any);
    IN_EVERY_DIRECTION(__ll2half, integer);
    record(__ll2bfloat16_rn(integer)), record(__uint2bfloat16_rn(integer));
    record(__double2half(modest)), record(__double2bfloat16(modest));
    combine<__half>(record, bits);
    combine<__nv_bfloat16>(record, bits);
    for (int e5m2 = 0; e5m2 < 2; e5m2++) {
        const auto format = e5m2 ? __NV_E5M2 : __NV_E4M3;
        record.add(false, __nv_cvt_float_to_fp8(float(modest), __NV_SATFINITE, format));
        record(__half(__nv_cvt_fp8_to_halfraw(i % 256, format)));
    }
    const __half a = bit_cast<__half>((unsigned short)(bits >> 48)), b = __int2half_rn(i % 64),
                 c = bit_cast<__half>((unsigned short)pattern(~i));
#ifdef __CUDA_ARCH__
    record(__hfma(a, b, c));
#else
    record(__double2half(double(float(a)) * float(b) + float(c))); // exact in a double
#endif
}

__global__ void compute_all(unsigned short *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    compute(out + i * results, i);
}

int main() {
    unsigned short *got = managed<unsigned short>(count * results), want[results] = {};
    CHECK(cudaMemset(got, 0, count * sizeof want));
    compute_all<<<count / 128, 128>>>(got);
    wait_for_kernels();
    for (int i = 0; i < count && !failures; i++) {
        compute(want, i);
        for (int j = 0; j < results; j++) EXPECT(got[i * results + j], want[j]);
    }
    return finish();
}
